import type { LoopEvent } from '../../machines/loop/events.ts';
import type { NodeState } from '../../machines/loop/state.ts';
import type { LoopContext } from './context.ts';

/**
 * Does `act`, unless the user is in the middle of a merge, a rebase or the like: a new worktree would get their conflict
 * markers, and their abort could drop what has landed. The start and the end of the wait are recorded, for the status.
 */
export async function afterUsersGit(
  { workspaces }: LoopContext,
  { spec, snapshot }: NodeState,
  act: () => Promise<LoopEvent>,
): Promise<LoopEvent | undefined> {
  const operation = await workspaces.project.unfinishedOperation();
  if (operation !== snapshot.context.heldBy) return { type: 'node.held', node: spec.id, operation };
  return operation === undefined ? act() : undefined;
}
