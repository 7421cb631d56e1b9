import { closeSync, existsSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Jobs, Supervision } from '../ports/jobs.ts';
import { runPaths } from '../runs/paths.ts';
import { localLauncher, observeJob } from './local-job.ts';
import { findOnPath } from './process/exec.ts';
import { hold, isHeld, makeFifos } from './process/fifo.ts';
import { FifoToken, isAlive } from './process/liveness.ts';
import { startSelf } from './process/self.ts';
import { queuePaths } from './slurm/paths.ts';

export const realJobs: Jobs = {
  newToken: () => new FifoToken(),
  isAlive,
  findProgram: findOnPath,
  prepare,
  // Slurm's is loaded on demand, to keep it out of the start-up of every command.
  launcher: async ({ on }) => (on === 'slurm' ? (await import('./slurm/launcher.ts')).slurmLauncher : localLauncher),
  observe: observeJob,
  ensureWatcher,
  hasQueueWatcher: (storeDir) => existsSync(queuePaths(storeDir).onDuty),
};

function prepare(dir: string): Supervision {
  const paths = runPaths(dir);
  mkdirSync(join(dir, 'job'), { mode: 0o700 });
  for (const file of [paths.stdout, paths.stderr, paths.watcherLog, paths.adapterLog]) {
    closeSync(openSync(file, 'wx', 0o600));
  }
  writeFileSync(paths.jobStatus, '\n', { flag: 'wx', mode: 0o600 });
  makeFifos(paths.supervisorFifo, paths.processesFifo, paths.timerFifo, paths.watcherFifo);
  const descriptor = hold(paths.supervisorFifo);
  return { descriptor, release: () => closeSync(descriptor) };
}

function ensureWatcher(dir: string): void {
  const { watcherFifo, watcherLog } = runPaths(dir);
  if (!existsSync(watcherFifo) || isHeld(watcherFifo)) return;
  const held = hold(watcherFifo);
  try {
    startSelf(['watch', dir], watcherLog, held);
  } finally {
    closeSync(held);
  }
}
