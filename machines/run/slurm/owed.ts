import type { Effect } from '../../log-definition.ts';
import type { RunEvent, Stop } from '../events.ts';
import type { RunState } from '../log.ts';
import type { QueueReport } from '../queue-report.ts';

/** What the run's folder says of a Slurm job. */
export type SlurmObservation = {
  /** Whether sbatch, or the process about to call it, lives. */
  isSubmitting: boolean;
  /** What sbatch printed, and when it last did. Absent if it was never called. */
  submission?: { jobId?: string; output: string; at: number };
  report?: QueueReport;
  /** A cancel that was asked for, perhaps on another machine. */
  request?: Stop;
};

/** A busy controller can still take a job some time after sbatch has given up on the answer. */
export const DOUBT_MS = 60_000;
const SHORTEST_PAUSE_MS = 2000;
const LONGEST_PAUSE_MS = 60_000;

/** Only decisions: whoever next asks Slurm about a stopping run cancels its job. */
export function owedSlurmJob({ run }: RunState, job: SlurmObservation, now: number): Effect<RunEvent>[] {
  const event = run.value === 'starting' ? submitted(job, now) : progressed(job, run.value === 'stopping', now);
  return event ? [{ do: 'record', event }] : [];
}

/** The pause between two questions doubles while nothing happens. */
export function nextAskAt(askedAt: number, newsAt: number): number {
  return askedAt + Math.min(Math.max(askedAt - newsAt, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
}

/** If sbatch gave no job id, the job is looked for in the queue, and never submitted again. */
function submitted({ isSubmitting, submission, report }: SlurmObservation, now: number): RunEvent | undefined {
  const lose = (reason: string): RunEvent => ({ type: 'run.ended', outcome: 'lost', endedAt: now, reason });
  const jobId = submission?.jobId ?? report?.jobId;
  if (jobId) return { type: 'run.started', jobId };
  if (isSubmitting) return undefined;
  if (!submission) return lose('lmas was stopped before it could submit the command, which never ran');
  if (!report || report.trouble || report.askedAt < submission.at + DOUBT_MS) return undefined;
  return lose(`Slurm has no record of its submission (${submission.output || 'sbatch was stopped'})`);
}

function progressed({ report, request }: SlurmObservation, isStopping: boolean, now: number): RunEvent | undefined {
  if (request && !isStopping) return { type: 'run.stopping', ...request };
  if (report?.ending) return { type: 'run.ended', ...report.ending };
  if (!report?.neverStarts || isStopping) return undefined;
  // Left in the queue, it would keep its session asleep for ever.
  const reason = `Slurm can never start it (${report.waitingFor}), so it was taken off the queue`;
  return { type: 'run.stopping', outcome: 'failed', reason, killAt: now };
}
