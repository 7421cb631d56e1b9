import type { UndoResult } from '../../machines/loop/events.ts';
import { nodeOf } from '../../machines/loop/state.ts';
import { LmasError } from '../errors.ts';
import type { LoopContext } from './context.ts';
import { findNode, overrule, pauseLoop, requireFormat, resumeIfOpen } from './requests.ts';

/** Takes back a node's changes, and keeps later edits. A running loop is paused meanwhile. */
export async function undoNode(context: LoopContext, typed: string): Promise<UndoResult> {
  const { log, workspaces } = context;
  const id = findNode(log.state, typed);
  requireFormat(log);
  await finishUndo(context);
  if (!nodeOf(log.state, id).work)
    throw new LmasError(`${id} has changed nothing that could be undone.`, 'See `lmas loop status`.');
  const wasRunning = log.state.loop.value === 'running';
  if (wasRunning) await pauseLoop(log, `${id} is being undone`);
  try {
    const { work } = nodeOf(log.refresh().state, id);
    const other = [...log.state.active].find((node) => node.spec.id !== id && node.work?.isBusy && !node.work.worktree);
    if (other)
      throw new LmasError(
        `Nothing was undone: ${other.spec.id} may still be writing in the project.`,
        'Wait for its job to end, or skip it.',
      );
    const after = work?.isBusy && !work.worktree ? await workspaces.project.snapshot() : (work?.last.tree ?? '');
    await overrule(context, () => carryOut(context, id, after));
    return log.state.lastUndo ?? { conflicts: [], notRestored: [] };
  } finally {
    if (wasRunning) await resumeIfOpen(context);
  }
}

/** Finishes an undo whose process died. */
export async function finishUndo(context: LoopContext): Promise<void> {
  const { undoing } = context.log.state;
  if (undoing && !context.log.world.jobs.isAlive(undoing.holder)) await carryOut(context, undoing.node, undoing.after);
}

async function carryOut({ log, workspaces: { project } }: LoopContext, node: string, after: string): Promise<void> {
  const { jobs } = log.world;
  const token = jobs.newToken();
  try {
    const holder = token.announce();
    const isOurs = log.append(({ undoing }) =>
      jobs.isAlive(undoing?.holder) ? undefined : { type: 'undo.started', node, holder, after },
    );
    const { undoing } = log.state;
    if (!isOurs || !undoing)
      throw new LmasError(`${undoing?.node} is being undone by another process.`, 'Wait for that to end.');
    const { work, findings } = nodeOf(log.state, node);
    const ignored = work?.isBusy ? await project.missingIgnored() : (findings?.lostIgnored ?? []);
    // Work that has not landed is in no file of the user's.
    const result =
      !work || work.worktree
        ? {}
        : await project.undo(undoing.id, { before: work.base.tree, after: undoing.after }, ignored);
    log.offer({ type: 'undo.ended', node, conflicts: [], notRestored: [], ...result });
  } finally {
    token.withdraw();
  }
}
