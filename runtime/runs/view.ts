import { describeWake } from '../../machines/handoff/view.ts';
import type { Outcome } from '../../machines/run/events.ts';
import { readFrom } from '../files.ts';
import { clip, printable, shellQuote } from '../text.ts';
import { sightJob } from './local-job.ts';
import { runPaths } from './paths.ts';
import type { RunLog } from './shelf.ts';

export type RunStatus = Uppercase<Outcome> | 'RUNNING' | 'FINALIZING';

export type RunView = {
  id: string;
  dir: string;
  status: RunStatus;
  /** Every word quoted, as a shell would read it back. */
  command: string;
  startedAt: number;
  endedAt?: number;
  exitCode?: number;
  /** Why it ended or is ending, where the exit code does not say. */
  reason?: string;
  wake?: string;
};

/** Reads and never writes. Settle the run first for the latest word. */
export function viewRun(log: RunLog): RunView {
  const { created, run, handoff } = log.state;
  const { ending, stop } = run.context;
  return {
    id: log.id,
    dir: log.dir,
    status: ending ? (ending.outcome.toUpperCase() as RunStatus) : unsettledStatus(log),
    command: shellQuote(created.command),
    startedAt: created.at,
    endedAt: ending?.endedAt,
    exitCode: ending?.exitCode,
    reason: ending ? ending.reason : stop?.reason,
    wake: handoff && describeWake(handoff),
  };
}

export function elapsedMs({ startedAt, endedAt = Date.now() }: Pick<RunView, 'startedAt' | 'endedAt'>): number {
  return Math.max(0, endedAt - startedAt);
}

/** The last line that the job wrote to `progress.txt`. */
export function lastProgress(dir: string): string | undefined {
  const tail = printable(readFrom(runPaths(dir).progress, -4096)?.toString() ?? '').trimEnd();
  return tail === '' ? undefined : clip(tail.slice(tail.lastIndexOf('\n') + 1), 500);
}

/** The log alone would call a dead job running for ever if nobody may append to it. */
function unsettledStatus(log: RunLog): RunStatus {
  const job = sightJob(log.dir);
  if (job.exit) return 'FINALIZING';
  // A FIFO says nothing about another machine.
  return log.inert?.kind === 'remote' || job.isSupervised || job.hasProcesses() ? 'RUNNING' : 'LOST';
}
