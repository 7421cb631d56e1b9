import { lstatSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Typed } from '../../machines/log-definition.ts';
import { isOpen, lastSession } from '../../machines/loop/state.ts';
import type { LogStore } from '../log/store.ts';
import type { Session } from '../ports/agent.ts';
import type { Project } from '../ports/project.ts';
import { settleRun } from '../runs/settle.ts';
import { type RunLog, runStore } from '../runs/store.ts';
import { cancelRun, releaseHandoff } from '../runs/wait.ts';
import { forgetWebhook } from '../system/webhook.ts';
import { sessionOf } from './driver.ts';
import { releaseRuns } from './jobs.ts';
import { cancelLoop } from './requests.ts';
import { archiveDir, isOfAnotherTree, type LoopLog, loopStore } from './store.ts';

/** Stops a session that no driver has stopped. It may fail: the session may be gone, or be another host's. */
export type Stopper = (session: Session) => Promise<void>;

const REASON = 'it was cleaned up';

/** Stops and archives every loop of this working tree, in whatever state. Returns their ids. */
export async function clearLoops(project: Project, abort: Stopper): Promise<string[]> {
  const store = loopStore(project);
  const archived: string[] = [];
  for (const id of store.ids()) {
    const log = store.open(id);
    if (isOfAnotherTree(project, log)) continue;
    // Another machine's driver stops by itself once its log is gone.
    if (log.isReadable && (!log.readOnly || log.readOnly.kind === 'damaged')) await stopLoop(project, log, abort);
    // Nothing is deleted through a link, which a cloned project could point anywhere.
    if (lstatSync(join(store.dir, id)).isDirectory()) {
      forgetWebhook(log.dir);
      rmSync(join(log.dir, 'snapshots'), { recursive: true, force: true });
    }
    archive(project, store, id);
    archived.push(id);
  }
  return archived;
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

/** Of a damaged log, the state just before the damage still says what may be going on. */
async function stopLoop(project: Project, log: LoopLog, abort: Stopper): Promise<void> {
  if (!log.readOnly && isOpen(log.state)) await cancelLoop(project, log, REASON);
  const { active, pendingCleanup } = log.state;
  const ends = active ? { session: lastSession(active), gate: active.snapshot.context.gate?.run } : pendingCleanup;
  if (ends?.session) await abort(sessionOf(log.state, ends.session.session)).catch(() => {});
  if (ends) await releaseRuns(project, ends);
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
): void {
  const folder = join(archiveDir(project), basename(store.dir));
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  renameSync(join(store.dir, id), join(folder, id));
  store.markFinished(id);
}
