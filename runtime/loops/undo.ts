import type { UndoResult } from '../../machines/loop/events.ts';
import { owedLoop } from '../../machines/loop/owed.ts';
import { idsOf, isOpen, type LoopState, type NodeState, nodeOf } from '../../machines/loop/state.ts';
import { ignoredSpan, listNames } from '../../machines/node/concerns/concern.ts';
import type { Work } from '../../machines/node/work.ts';
import { LmasError } from '../errors.ts';
import type { Span } from '../ports/workspace.ts';
import { revertWork } from './commit.ts';
import type { LoopContext } from './context.ts';
import { findingsOf } from './findings.ts';
import { writeWork } from './landing.ts';
import { awaitQuiet, findNode, overrule, pauseLoop, requireFormat, resumeIfOpen, settleUndriven } from './requests.ts';
import { patchPath, savePatch, unlandedPatch } from './unlanded.ts';

/** `dependants` were DONE or at work, and are now SKIP. The turns of the `interrupted` nodes were stopped meanwhile. */
export type Undone = UndoResult & { dependants: string[]; interrupted: string[] };

/** Takes back a node's changes, and keeps later edits. A running loop is paused meanwhile. */
export async function undoNode(context: LoopContext, typed: string): Promise<Undone> {
  const { log } = context;
  const id = findNode(log.state, typed);
  requireFormat(log);
  await finishUndo(context);
  if (!log.state.nodes.get(id)?.work) throw hasNoWork(id);
  requireRecord(nodeOf(log.state, id));
  const wasRunning = log.state.loop.value === 'running';
  const inTurn = wasRunning
    ? idsOf([...log.state.active].filter(({ snapshot }) => snapshot.context.conversation.turn))
    : [];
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
    const dependants = log.state.topology
      .dependants([id])
      .filter((other) => ['DONE', 'WIP'].includes(log.state.frontier.status(other)));
    const interrupted = inTurn.filter((other) => other !== id && !dependants.includes(other));
    await overrule(context, () => carryOut(context, id, after, requireUnchanged));
    return { conflicts: [], notRestored: [], ...log.state.lastUndo, dependants, interrupted };
  } finally {
    if (wasRunning) await resumeIfOpen(context);
  }
}

/** Finishes an undo whose process died. */
export async function finishUndo(context: LoopContext): Promise<void> {
  const { undoing } = context.log.state;
  if (undoing && !context.log.world.jobs.isAlive(undoing.holder)) await carryOut(context, undoing.node, undoing.after);
}

/** 0.1.0 noted where a node's work ended only if it was reviewed, so the work of any other looks empty. */
export function requireRecord({ spec, work }: NodeState): void {
  if (!work || work.isBusy || work.last.rest !== undefined || work.last.tree !== work.base.tree) return;
  throw new LmasError(
    `lmas 0.1.0 ran ${spec.id}, and kept no record of its changes.`,
    'Look for them with `git diff`.',
  );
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
  context: LoopContext,
  node: NodeState,
  { id, after }: { id: string; after: string },
): Promise<Partial<UndoResult>> {
  // A landing that was finished for this undo has left nothing in the worktree alone.
  const unlanded = !node.work?.isBusy && after === node.work?.last.tree ? '' : await unlandedPatch(context, node);
  const result = await restoreFiles(context, node, id, after);
  if (result.conflicts?.length) return result;
  const patch = savePatch(context, patchPath(context, id, node), unlanded);
  return { ...result, patch, commit: await revertWork(context, node, id) };
}

async function restoreFiles(
  context: LoopContext,
  node: NodeState,
  id: string,
  after: string,
): Promise<Partial<UndoResult>> {
  const { project } = context.workspaces;
  const { work } = node;
  const earlier = work?.worktree?.earlier;
  const before = earlier?.after === after ? earlier.before : work?.base.tree;
  if (!work || before === undefined || (work.worktree && before === after)) return {};
  if (work.mixed) return { conflicts: work.mixed };
  const { missing, edits } = await ignoredChanges(context, node, work);
  const edited = edits
    ? (await project.changes(edits.before, edits.after)).filter(({ status }) => status === 'modified')
    : [];
  const paths = [...(await project.changes(before, after)), ...edited].map(({ path }) => path);
  return { ...(await project.undo(id, { before, after }, missing, edits)), files: listNames([...paths, ...missing]) };
}

/** What a node did to the user's ignored files. */
async function ignoredChanges(
  context: LoopContext,
  node: NodeState,
  work: Work,
): Promise<{ missing: string[]; edits?: Span }> {
  if (work.worktree) return { missing: [] };
  const { project } = context.workspaces;
  const last = work.isBusy ? await context.examiner.checkpoint(project, context.log.state.opening.graph) : work.last;
  const findings = work.isBusy ? await findingsOf(context, node, project, { ...work, last }) : node.findings;
  return { missing: findings?.lostIgnored ?? [], edits: ignoredSpan(work.base, last) };
}

function hasNoWork(id: string): LmasError {
  return new LmasError(`${id} has changed nothing that could be undone.`, 'See `lmas loop status`.');
}

function isStillAtWork(): LmasError {
  return new LmasError('Nothing was undone: the loop is still at work.', 'Try again.');
}
