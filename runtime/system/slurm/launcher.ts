import { setTimeout as sleep } from 'node:timers/promises';
import { owedSlurmJob } from '../../../machines/run/slurm/owed.ts';
import { LmasError } from '../../errors.ts';
import type { Launcher, Run } from '../../ports/jobs.ts';
import { runPaths } from '../../runs/paths.ts';
import { queueReport } from '../../runs/view.ts';
import { isHeld } from '../process/fifo.ts';
import { diskStore } from '../store.ts';
import { askSlurm } from './ask.ts';
import { electWatcher } from './election.ts';
import { cancelRequest, readSubmission, requestCancel } from './job-files.ts';
import { planSubmission } from './plan.ts';
import { submit } from './submit.ts';

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 5000;

export const slurmLauncher: Launcher = {
  plan: planSubmission,
  launch: submit,
  owed({ dir, state }): ReturnType<Launcher['owed']> {
    // In this order: an sbatch that is seen dead has printed all that it ever will.
    const isSubmitting = isHeld(runPaths(dir).supervisorFifo);
    const job = {
      isSubmitting,
      submission: readSubmission(dir),
      report: queueReport({ store: diskStore }, dir),
      request: cancelRequest(dir),
    };
    return owedSlurmJob(state, job, Date.now());
  },
  queue: { watch: electWatcher, ask: askSlurm, cancel },
};

/** scancel exits with 0 whatever became of the job, so only the queue can confirm the end. */
async function cancel(log: Run, reason: string): Promise<void> {
  requestCancel(log.dir, reason);
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    await askSlurm([log]);
    const report = queueReport({ store: diskStore }, log.dir);
    if (report?.ending || log.refresh().state.run.status === 'done') return;
    if (report?.trouble) {
      throw new LmasError(
        `Cannot confirm that run ${log.id} was cancelled: ${report.trouble}.`,
        'The request is kept, and is carried out as soon as Slurm takes it.',
      );
    }
    await sleep(pause);
  }
}
