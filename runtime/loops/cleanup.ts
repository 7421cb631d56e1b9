import { lstatSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Typed } from '../../machines/chart.ts';
import { isOpen, lastSession } from '../../machines/loop/state.ts';
import type { Project } from '../log/project.ts';
import type { Shelf } from '../log/shelf.ts';
import { settleRun } from '../runs/settle.ts';
import { type RunLog, runShelf } from '../runs/shelf.ts';
import { cancelRun, releaseHandoff } from '../runs/wait.ts';
import { forgetWebhook } from '../webhook.ts';
import { releaseRuns } from './jobs.ts';
import { cancelLoop } from './requests.ts';
import { archiveDir, isOfAnotherTree, type LoopLog, loopShelf } from './shelf.ts';

/** Stops a session that no driver has stopped. It may fail: the session may be gone, or be another host's. */
export type Stopper = (session: string) => Promise<void>;

const REASON = 'it was cleaned up';

/** Stops and archives every loop of this working tree, in whatever state. Returns their ids. */
export async function clearLoops(project: Project, abort: Stopper): Promise<string[]> {
  const shelf = loopShelf(project);
  const archived: string[] = [];
  for (const id of shelf.ids()) {
    const log = shelf.open(id);
    if (isOfAnotherTree(project, log)) continue;
    // Another machine's driver stops by itself once its log is gone.
    if (log.isReadable && (!log.inert || log.inert.kind === 'damaged')) await stopLoop(project, log, abort);
    // Nothing is deleted through a link, which a cloned project could point anywhere.
    if (lstatSync(join(shelf.dir, id)).isDirectory()) {
      forgetWebhook(log.dir);
      rmSync(join(log.dir, 'snapshots'), { recursive: true, force: true });
    }
    archive(project, shelf, id);
    archived.push(id);
  }
  return archived;
}

/** Returns the ids of the logs that were damaged or empty. */
export function archiveDamaged<Opening extends Typed, Event extends Typed, State>(
  project: Project,
  shelf: Shelf<Opening, Event, State>,
): string[] {
  const damaged = shelf.ids().filter((id) => {
    const { inert, exists, isReadable } = shelf.open(id);
    return inert ? inert.kind === 'damaged' : exists && !isReadable;
  });
  for (const id of damaged) archive(project, shelf, id);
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

/** Of a damaged log, the state just before the damage still says what may be going on. */
async function stopLoop(project: Project, log: LoopLog, abort: Stopper): Promise<void> {
  if (!log.inert && isOpen(log.state)) await cancelLoop(project, log, REASON);
  const { active, looseEnds } = log.state;
  const ends = active ? { session: lastSession(active), gate: active.snapshot.context.gate?.run } : looseEnds;
  if (ends?.session) await abort(ends.session.session).catch(() => {});
  if (ends) await releaseRuns(project, ends);
}

async function unfinishedRuns(project: Project): Promise<RunLog[]> {
  const runs = runShelf(project)
    .unfinished()
    .filter((run) => !run.inert);
  await Promise.all(runs.map((run) => settleRun(run)));
  return runs;
}

function archive<Opening extends Typed, Event extends Typed, State>(
  project: Project,
  shelf: Shelf<Opening, Event, State>,
  id: string,
): void {
  const folder = join(archiveDir(project), basename(shelf.dir));
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  renameSync(join(shelf.dir, id), join(folder, id));
  shelf.markFinished(id);
}
