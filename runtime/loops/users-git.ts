import { concernsOf } from '../../machines/loop/concerns.ts';
import type { LoopEvent } from '../../machines/loop/events.ts';
import { changeOfBranch } from '../../machines/loop/owed.ts';
import type { NodeState } from '../../machines/loop/state.ts';
import type { LoopContext } from './context.ts';

/**
 * Does `act`, unless the user is in the middle of a merge, a rebase or the like: a new worktree would get their conflict
 * markers, and their abort could drop what has landed. The start and the end of the wait are recorded, for the status.
 */
export async function afterUsersGit(
  context: LoopContext,
  { spec, snapshot }: NodeState,
  act: () => Promise<LoopEvent>,
): Promise<LoopEvent | undefined> {
  const operation = await context.workspaces.project.unfinishedOperation();
  if (operation !== snapshot.context.heldBy) return { type: 'node.held', node: spec.id, operation };
  if (operation !== undefined) return undefined;
  // Nothing lands that would then be committed to a branch which the user has only visited.
  const reason = context.log.state.opening.graph.policy.commit ? await branchChange(context) : undefined;
  return reason === undefined ? act() : { type: 'loop.paused', cause: 'branch', reason };
}

/** A clause that says so, if the branch is neither the one that the user gave the loop nor one that a node was right to take. */
export async function branchChange(context: LoopContext): Promise<string | undefined> {
  const branch = await context.branch();
  const { state } = context.log;
  const tookIt = (node: NodeState): boolean =>
    node.findings?.newBranch === branch && !concernsOf(state, node).open.some(({ kind }) => kind === 'moved-git');
  return branch !== undefined && [...state.nodes.values()].some(tookIt) ? undefined : changeOfBranch(state, branch);
}
