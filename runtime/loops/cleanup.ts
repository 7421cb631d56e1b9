import { basename, dirname, join } from 'node:path';
import type { Typed } from '../../machines/log-definition.ts';
import { leftBehind } from '../../machines/loop/apply-node.ts';
import { concernsOf } from '../../machines/loop/concerns.ts';
import { wantsWorktrees } from '../../machines/loop/schedule.ts';
import type { LoopState, NodeState } from '../../machines/loop/state.ts';
import { isOpen } from '../../machines/loop/state.ts';
import { ignoredSpan } from '../../machines/node/concerns/concern.ts';
import { ifPresent } from '../errors.ts';
import type { LogStore } from '../log/store.ts';
import type { Session } from '../ports/agent.ts';
import type { Project } from '../ports/project.ts';
import { settleRun } from '../runs/settle.ts';
import { type RunLog, runStore } from '../runs/store.ts';
import { cancelRun, releaseHandoff } from '../runs/wait.ts';
import { forgetWebhook } from '../runs/webhook.ts';
import type { LoopContext } from './context.ts';
import { sessionOf } from './driver.ts';
import { awaitQuiet } from './requests.ts';
import { archiveDir, isOfAnotherTree, type LoopLog, loopStore } from './store.ts';
import { stopRuns } from './tidy.ts';
import { patchPath, savedDir, savePatch, unlandedPatch } from './unlanded.ts';

/** Stops a session that no driver has stopped. It may fail: the session may be gone, or be another host's. */
export type Stopper = (session: Session) => Promise<void>;

/** `saved` are the files and folders that hold work which is in no file of the project. */
export type Cleared = { archived: string[]; saved: string[] };

const REASON = 'it was cleaned up';

/** Stops every loop of this working tree, in whatever state, unless a newer lmas wrote it. Returns them by id. */
export async function stopLoops(
  project: Project,
  contextOf: (log: LoopLog) => LoopContext,
  abort: Stopper,
): Promise<Map<string, LoopLog>> {
  const store = loopStore(project);
  const logs = new Map(store.ids().map((id) => [id, store.open(id)]));
  for (const [id, log] of logs) {
    if (isOfAnotherTree(project, log)) logs.delete(id);
    else if (log.readOnly?.kind === 'newer') log.assertOurs();
  }
  // Another machine's driver stops by itself once its log is gone.
  for (const log of logs.values()) if (isOurs(log)) await stopLoop(contextOf(log), abort);
  return logs;
}

export async function archiveLoops(
  project: Project,
  contextOf: (log: LoopLog) => LoopContext,
  stopped: Map<string, LoopLog>,
): Promise<Cleared> {
  const store = loopStore(project);
  const saved: string[] = [];
  for (const [id, log] of stopped) {
    // Nothing is deleted through a link, which a cloned project could point anywhere.
    const isInside = log.dir === join(project.world.store.resolve(store.dir) ?? '', id);
    if (isInside) ifPresent(() => forgetWebhook(log));
    // If its work cannot be saved, nothing of it is deleted, and the loop is archived all the same.
    const kept = isOurs(log) && isInside ? await removeWorkspaces(contextOf(log)).catch(() => [log.dir]) : [];
    const archived = archive(project, store, id);
    saved.push(...kept.map((path) => (path.startsWith(log.dir) ? archived + path.slice(log.dir.length) : path)));
  }
  return { archived: [...stopped.keys()], saved };
}

/** Returns the ids of the logs that were damaged or empty. */
export function archiveDamaged<Opening extends Typed, Event extends Typed, State>(
  project: Project,
  store: LogStore<Opening, Event, State>,
): string[] {
  const damaged = store.ids().filter((id) => {
    const { readOnly, exists, isReadable } = store.open(id);
    return readOnly ? readOnly.kind === 'damaged' : exists && !isReadable;
  });
  for (const id of damaged) archive(project, store, id);
  return damaged;
}

export async function runningJobs(project: Project): Promise<RunLog[]> {
  const runs = await unfinishedRuns(project);
  return runs.filter(({ state }) => state.run.status !== 'done');
}

/** Gives up every wake first, so that the cancelled jobs wake nobody. Returns the runs that it did each to. */
export async function resetRuns(project: Project): Promise<{ released: string[]; cancelled: string[] }> {
  const released: string[] = [];
  for (const run of await unfinishedRuns(project)) if (await releaseHandoff(run, REASON)) released.push(run.id);
  const running = await runningJobs(project);
  await Promise.all(running.map((run) => cancelRun(run, { reason: REASON })));
  return { released, cancelled: running.map(({ id }) => id) };
}

function isOurs({ isReadable, readOnly }: LoopLog): boolean {
  return isReadable && (!readOnly || readOnly.kind === 'damaged');
}

/** Of a damaged log, the state just before the damage still says what may be going on. */
async function stopLoop(context: LoopContext, abort: Stopper): Promise<void> {
  const { log } = context;
  if (!log.readOnly && isOpen(log.state)) {
    log.offer({ type: 'loop.cancelled', reason: REASON });
    await awaitQuiet(log);
  }
  const { active, cleanups, undoing } = log.state;
  for (const cleanup of [...[...active].map(leftBehind), ...cleanups]) {
    for (const session of cleanup.sessions) await abort(sessionOf(log.state, session)).catch(() => {});
    // A landing that had not begun to write is saved as a patch.
    await stopRuns(context, { ...cleanup, landing: undefined });
  }
  // A failure here ends the cleanup, since nothing could finish a half-written tree once the loop is archived.
  const mayBeWriting = undoing !== undefined || cleanups.some(({ landing }) => landing !== undefined);
  if (mayBeWriting && !log.readOnly) await context.workspaces.finishWrites();
}

/** Saves as patches what would otherwise be lost, and removes the worktrees and snapshots. Returns what it has kept. */
async function removeWorkspaces(context: LoopContext): Promise<string[]> {
  const { log, workspaces } = context;
  const nodes = [...log.state.nodes.values(), ...log.state.removed];
  for (const [index, node] of nodes.entries()) {
    const path = patchPath(context, String(index + 1), node);
    // A cleanup that was cut short has saved this from a worktree that it then removed.
    if (log.world.store.exists(path) && !log.world.store.exists(node.work?.worktree?.folder ?? log.dir)) continue;
    savePatch(context, path, await (node.work?.worktree ? unlandedPatch(context, node) : wayBack(context, node)));
  }
  // The folder also has the files that an undo replaced.
  const saved = (): string[] => log.world.store.list(savedDir(context)).map((name) => join(savedDir(context), name));
  const folders = [...new Set(nodes.flatMap(({ work }) => work?.worktree?.folder ?? []))];
  // Past the damage, the log may have named work that only the folders and snapshots still hold.
  if (log.readOnly && wantsWorktrees(log.state)) return [...saved(), ...folders];
  // A job that runs on would fail without its folder, and its results will be there.
  const cwds = (await runningJobs(context.project)).map(({ state }) => `${state.created.cwd}/`);
  const inUse = folders.filter((folder) => cwds.some((cwd) => cwd.startsWith(`${folder}/`)));
  const outputs = inUse.length > 0 ? inUse : ((await workspaces.removeAll()) ?? []);
  const hasLostFiles = nodes.some((node) => hasLostWork(log.state, node) && node.findings?.lostIgnored.length);
  if (!hasLostFiles) await workspaces.removeSnapshots();
  return [...saved(), outputs, hasLostFiles ? log.dir : []].flat();
}

/** The patch that brings back work of the user's that a node took away. */
async function wayBack({ log, workspaces: { project } }: LoopContext, node: NodeState): Promise<string> {
  const { work } = node;
  if (!work || !hasLostWork(log.state, node)) return '';
  const ignored = ignoredSpan(work.last, work.base);
  const patch = await project.patch(work.last.tree, work.base.tree);
  return ignored ? patch + (await project.patch(ignored.before, ignored.after)) : patch;
}

function hasLostWork(state: LoopState, node: NodeState): boolean {
  return concernsOf(state, node).open.some(({ kind }) => kind === 'lost-work');
}

async function unfinishedRuns(project: Project): Promise<RunLog[]> {
  const runs = runStore(project)
    .unfinished()
    .filter((run) => !run.readOnly);
  await Promise.all(runs.map((run) => settleRun(run)));
  return runs;
}

function archive<Opening extends Typed, Event extends Typed, State>(
  project: Project,
  store: LogStore<Opening, Event, State>,
  id: string,
): string {
  const archived = join(archiveDir(project), basename(store.dir), id);
  project.world.store.makeFolder(dirname(archived));
  // A loop that failed to start may have taken itself back meanwhile.
  ifPresent(() => project.world.store.move(join(store.dir, id), archived));
  store.markFinished(id);
  return archived;
}
