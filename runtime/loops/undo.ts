import type { UndoResult } from '../../machines/loop/events.ts';
import { owedLoop } from '../../machines/loop/owed.ts';
import { isOpen, type LoopState, type NodeState, nodeOf } from '../../machines/loop/state.ts';
import { listNames } from '../../machines/node/concerns/concern.ts';
import { LmasError } from '../errors.ts';
import type { LoopContext } from './context.ts';
import { writeWork } from './landing.ts';
import { awaitQuiet, findNode, overrule, pauseLoop, requireFormat, resumeIfOpen, settleUndriven } from './requests.ts';

/** Takes back a node's changes, and keeps later edits. A running loop is paused meanwhile. */
export async function undoNode(context: LoopContext, typed: string): Promise<UndoResult> {
  const { log } = context;
  const id = findNode(log.state, typed);
  requireFormat(log);
  await finishUndo(context);
  if (!log.state.nodes.get(id)?.work) throw hasNoWork(id);
  const wasRunning = log.state.loop.value === 'running';
  await (wasRunning ? pauseLoop(log, `${id} is being undone`) : awaitQuiet(log));
  try {
    await settleUndriven(context);
    const node = nodeOf(log.refresh().state, findNode(log.state, id));
    const { work } = node;
    requireAtRest(context, id);
    const after = await endOfWork(context, node);
    const requireUnchanged = (): void => {
      requireAtRest(context, id);
      if (log.state.nodes.get(id)?.work !== work) throw isStillAtWork();
    };
    await overrule(context, () => carryOut(context, id, after, requireUnchanged));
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

function requireAtRest({ log: { state, world } }: LoopContext, id: string): void {
  const isStopping = world.jobs.isAlive(state.driver) && owedLoop(state, 0).some((owed) => owed.do !== 'announce');
  if (state.loop.value === 'running' || isStopping) throw isStillAtWork();
  const node = state.nodes.get(id);
  if (node && state.active.has(node) && node.snapshot.context.conversation.turn && !node.work?.worktree) {
    throw new LmasError(
      `Nothing was undone: the loop's driver has died, and the turn of ${id} may still be writing in the project.`,
      'Start a driver by `lmas loop run` or /resume-loop, and undo it then.',
    );
  }
  // What the undo writes would count as that node's work.
  const dropped = isOpen(state) ? state.cleanups.flatMap(({ node }) => node ?? []) : [];
  const other = [...state.active, ...dropped].find(
    ({ spec, work }) => spec.id !== id && work?.isBusy && !work.worktree,
  );
  if (!other) return;
  throw new LmasError(
    `Nothing was undone: ${other.spec.id} may still be writing in the project.`,
    'Wait for its job to end, or skip it.',
  );
}

/** The snapshot that ends the part of a node's work that is in the user's tree. */
async function endOfWork(context: LoopContext, node: NodeState): Promise<string> {
  const { work } = node;
  if (!work) throw hasNoWork(node.spec.id);
  if (!work.worktree) return work.isBusy ? context.workspaces.project.snapshot() : work.last.tree;
  // A landing that was cut short is finished first, so that all of it can be taken back.
  const landing = unfinishedLanding(context.log.state, node);
  const hasLanded = landing !== undefined && 'landed' in (await writeWork(context, node, landing));
  return hasLanded ? work.last.tree : (work.worktree.earlier?.after ?? work.base.tree);
}

function unfinishedLanding({ cleanups }: LoopState, node: NodeState): string | undefined {
  const dropped = cleanups.find((cleanup) => cleanup.node === node && cleanup.landing !== undefined);
  return node.snapshot.value === 'landing' ? node.landing : dropped?.landing;
}

/** With no `mayBegin` it only takes over the undo that the log has. */
async function carryOut(context: LoopContext, node: string, after: string, mayBegin?: () => void): Promise<void> {
  const { log } = context;
  const { jobs } = log.world;
  const token = jobs.newToken();
  try {
    const holder = token.announce();
    const isOurs = log.append(({ undoing }) => {
      if (!mayBegin && (undoing?.node !== node || jobs.isAlive(undoing.holder))) return undefined;
      if (mayBegin && undoing)
        throw new LmasError(`${undoing.node} is being undone by another process.`, 'Wait for that to end.');
      mayBegin?.();
      return { type: 'undo.started', node, holder, after };
    });
    const { undoing } = log.state;
    if (!isOurs || !undoing) return;
    const result = await takeBack(context, nodeOf(log.state, node), undoing);
    log.offer({ type: 'undo.ended', node, conflicts: [], notRestored: [], ...result });
  } finally {
    token.withdraw();
  }
}

async function takeBack(
  { workspaces: { project } }: LoopContext,
  { work, findings }: NodeState,
  { id, after }: { id: string; after: string },
): Promise<Partial<UndoResult>> {
  const earlier = work?.worktree?.earlier;
  const before = earlier?.after === after ? earlier.before : work?.base.tree;
  if (!work || before === undefined || (work.worktree && before === after)) return {};
  if (work.mixed) return { conflicts: work.mixed };
  const ignored = work.worktree ? [] : work.isBusy ? await project.missingIgnored() : (findings?.lostIgnored ?? []);
  const paths = (await project.changes(before, after)).map(({ path }) => path);
  return { ...(await project.undo(id, { before, after }, ignored)), files: listNames([...paths, ...ignored]) };
}

function hasNoWork(id: string): LmasError {
  return new LmasError(`${id} has changed nothing that could be undone.`, 'See `lmas loop status`.');
}

function isStillAtWork(): LmasError {
  return new LmasError('Nothing was undone: the loop is still at work.', 'Try again.');
}
