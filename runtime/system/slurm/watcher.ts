import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { nextAskAt } from '../../../machines/run/slurm/owed.ts';
import { explain, ifPresent } from '../../errors.ts';
import { appendNote } from '../../log/files.ts';
import { isQueued, settleRun } from '../../runs/settle.ts';
import { type RunLog, type RunStore, runStoreAt } from '../../runs/store.ts';
import { queueReport } from '../../runs/view.ts';
import { realWorld } from '../world.ts';
import { askSlurm } from './ask.ts';
import { electWatcher, resign } from './election.ts';
import { slurmPaths } from './job-files.ts';
import { queuePaths } from './paths.ts';

/** File events do not cross a network file system. A look costs one `stat` for each job, and nothing of Slurm. */
const LOOK_MS = 2000;

/** The main loop of the one process that follows all of a store's Slurm jobs. It returns when the last has ended. */
export async function watchQueue(storeDir: string): Promise<void> {
  // Left to grow, V8's nursery adds 25 MB to a process that only ever makes short-lived garbage.
  if (!process.versions.bun) setFlagsFromString('--semi-space-growth-factor=1');
  const liveRuns = liveRunsOf(runStoreAt(realWorld, storeDir));
  const note = (error: unknown): void => appendNote(realWorld, queuePaths(storeDir).log, explain(error));
  let markers = new Set<string>();
  let newsAt = 0;
  let askedAt = 0;
  let busyArrays = new Set<RunLog>();

  for (let logs = liveRuns(); logs.length > 0; logs = liveRuns()) {
    const latest = logs.map((log) => `${log.id} ${log.length} ${busyArrays.has(log) || markedAt(log)}`);
    if (latest.some((marker) => !markers.has(marker))) newsAt = Date.now();
    markers = new Set(latest);
    if (Date.now() >= nextAskAt(askedAt, newsAt)) {
      askedAt = Date.now();
      await askSlurm(logs).catch(note);
      for (const log of logs) await settleRun(log).catch(note);
      busyArrays = new Set(logs.filter(hasTasksToCome));
    }
    if (liveRuns().length > 0) await sleep(LOOK_MS);
  }
  resign(storeDir);
  if (liveRuns().length > 0) electWatcher(storeDir);
}

/** Returns a function that lists the store's own unfinished Slurm runs. */
function liveRunsOf(store: RunStore): () => RunLog[] {
  const unfinished = store.trackUnfinished();
  return () => {
    store.ensureIndex();
    return unfinished().filter((log) => isQueued(log) && log.exists && !log.readOnly && dirname(log.dir) === store.dir);
  };
}

/** When a compute node last marked a start or an exit: the sign that Slurm has news. */
function markedAt(log: RunLog): number | undefined {
  return ifPresent(() => statSync(slurmPaths(log.dir).marks))?.mtimeMs;
}

/** An array with pending tasks leaves new marks all the time, so those do not count as news. */
function hasTasksToCome(log: RunLog): boolean {
  const report = queueReport(realWorld, log.dir);
  return (report?.endedTasks.length ?? 0) > 0 && (report?.state?.includes('PENDING') ?? false);
}
