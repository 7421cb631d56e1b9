import type { Effect } from '../log-definition.ts';
import type { Ending, Outcome, RunEvent, Stop } from './events.ts';
import type { RunState } from './log.ts';

/** What can be seen of a job from outside. */
export type JobObservation = {
  /** Known once the job has been launched. */
  jobId?: string;
  /** `signalled`: it ended after our request to stop had reached its supervisor. */
  exit?: { code: number; at: number; signalled: boolean };
  /** Whether something lives that will record the job's exit. */
  isSupervised: boolean;
  /** Whether a timer is still counting down the job's time limit. It does not count while the machine sleeps. */
  hasTimer?: boolean;
  /** Whether any of the job's processes lives. A function, because finding out is slow and seldom needed. */
  hasProcesses(): boolean;
};

export type JobAction = { do: 'terminate' } | { do: 'kill' } | { do: 'stopLeftovers'; ending: Ending };

/** As a shell reports an interrupt, and as `timeout` reports its limit. */
export const STOP_EXIT_CODES: Partial<Record<Outcome, number>> = { cancelled: 130, timeout: 124 };

export function owedJob({ created, run }: RunState, job: JobObservation, now: number): Effect<RunEvent, JobAction>[] {
  const end = (ending: Ending): Effect<RunEvent>[] => [{ do: 'record', event: { type: 'run.ended', ...ending } }];
  const lose = (reason: string): Effect<RunEvent>[] => end({ outcome: 'lost', endedAt: now, reason });
  const { stop } = run.context;

  if (run.status === 'done') return [];
  if (run.value === 'starting') {
    if (job.jobId) return [{ do: 'record', event: { type: 'run.started', jobId: job.jobId } }];
    return job.isSupervised ? [] : lose('lmas was stopped before it could launch the command, which never ran');
  }
  // A run that is being deleted can be taken for an orphan, and then be restored with its exit.
  if (job.exit && run.value !== 'orphaned' && !(stop && job.exit.signalled)) {
    const { code, at } = job.exit;
    const ending: Ending = { outcome: code === 0 ? 'succeeded' : 'failed', exitCode: code, endedAt: at };
    return created.stopsLeftovers ? [{ do: 'stopLeftovers', ending }] : end(ending);
  }
  if (stop) {
    const isOver = (job.exit !== undefined || !job.isSupervised) && !job.hasProcesses();
    if (isOver) return end(stopped(stop, job.exit?.at ?? now));
    return now < stop.killAt ? [] : [{ do: 'kill' }];
  }
  if (!job.isSupervised) {
    if (!job.hasProcesses())
      return lose('its supervisor was killed or the machine restarted, so its exit code is unknown');
    if (run.value === 'running') return [{ do: 'record', event: { type: 'run.orphaned' } }];
  }
  if (created.deadline === undefined || now < created.deadline || job.hasTimer) return [];
  return [terminate({ outcome: 'timeout', reason: 'it reached its time limit', killAt: now + created.graceMs })];
}

export function terminate(stop: Stop): Effect<RunEvent, JobAction> {
  return { do: 'terminate', intent: { type: 'run.stopping', ...stop } };
}

export function stopped({ outcome, reason }: Stop, endedAt: number): Ending {
  return { outcome, reason, endedAt, exitCode: STOP_EXIT_CODES[outcome] };
}

/** Whether the run can move on with no process exiting to say so, and so needs one that watches the time. */
export function needsClock({ created, run }: RunState, hasTimer: () => boolean | undefined): boolean {
  // The jobs on a cluster share one watcher, and Slurm keeps their time.
  if (run.status === 'done' || created.on === 'slurm') return false;
  return run.value === 'stopping' || run.value === 'orphaned' || (created.deadline !== undefined && !hasTimer());
}
