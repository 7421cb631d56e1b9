import { describeWake } from '../../machines/handoff/view.ts';
import type { Outcome } from '../../machines/run/events.ts';
import { QueueReport } from '../../machines/run/queue-report.ts';
import { parseJson } from '../json.ts';
import { readText } from '../log/files.ts';
import type { World } from '../ports/world.ts';
import { clip, printable, shellQuote } from '../text.ts';
import { OUTPUT_FILE, runPaths } from './paths.ts';
import type { RunLog } from './store.ts';

/** PENDING and UNKNOWN are for Slurm: the job waits in the queue, or the controller does not answer. */
export type RunStatus = Uppercase<Outcome> | 'PENDING' | 'RUNNING' | 'UNKNOWN' | 'FINALIZING';

export type RunView = {
  id: string;
  dir: string;
  status: RunStatus;
  /** Every word quoted, as a shell would read it back. */
  command: string;
  startedAt: number;
  endedAt?: number;
  /** When this view was made. */
  seenAt: number;
  exitCode?: number;
  /** Why it ended or is ending, where the exit code does not say. */
  reason?: string;
  wake?: string;
  /** For a job on Slurm, Slurm's latest report on it. */
  queue?: QueueReport;
};

/** Reads and never writes. Call `settleRun` first for an up-to-date view. */
export function viewRun(log: RunLog): RunView {
  const { created, run, handoff } = log.state;
  const queue = created.on === 'slurm' ? queueReport(log.world, log.dir) : undefined;
  // Another login node can hear of the end before the log's owner has recorded it.
  const { ending = log.readOnly && queue?.ending, stop } = run.context;
  return {
    id: log.id,
    dir: log.dir,
    status: ending ? (ending.outcome.toUpperCase() as RunStatus) : unsettledStatus(log, queue),
    command: shellQuote(created.command),
    startedAt: created.at,
    endedAt: ending?.endedAt,
    seenAt: log.world.clock.now(),
    exitCode: ending?.exitCode,
    reason: ending ? ending.reason : stop?.reason,
    wake: handoff && describeWake(handoff),
    queue,
  };
}

export function queueReport(world: Pick<World, 'store'>, dir: string): QueueReport | undefined {
  return parseJson(QueueReport, readText(world, runPaths(dir).queueReport));
}

export function elapsedMs({ startedAt, endedAt, seenAt }: Pick<RunView, 'startedAt' | 'endedAt' | 'seenAt'>): number {
  return Math.max(0, (endedAt ?? seenAt) - startedAt);
}

/** The last line that the job wrote to `progress.txt`. */
export function lastProgress({ world, dir }: RunLog): string | undefined {
  const tail = printable(world.store.read(runPaths(dir).progress, -4096)?.toString() ?? '').trimEnd();
  return tail === '' ? undefined : clip(tail.slice(tail.lastIndexOf('\n') + 1), 500);
}

/** When the job last wrote output or progress, if it has written any. */
export function lastOutputAt({ world: { store }, dir }: RunLog): number | undefined {
  const times = store
    .list(dir)
    .filter((name) => OUTPUT_FILE.test(name))
    .map((name) => store.stat(`${dir}/${name}`))
    .flatMap((stats) => (stats?.size ? stats.changedAt : []));
  return times.length > 0 ? times.reduce((latest, time) => Math.max(latest, time)) : undefined;
}

/** Looks at the job itself, since a read-only log never records that its job has died. */
function unsettledStatus(log: RunLog, queue: QueueReport | undefined): RunStatus {
  if (log.state.created.on === 'slurm') return queuedStatus(log, queue);
  const job = log.world.jobs.observe(log.dir);
  if (job.exit) return 'FINALIZING';
  // A FIFO says nothing about another machine.
  return log.readOnly?.kind === 'remote' || job.isSupervised || job.hasProcesses() ? 'RUNNING' : 'LOST';
}

function queuedStatus({ readOnly }: RunLog, queue: QueueReport | undefined): RunStatus {
  if (queue?.ending) return 'FINALIZING';
  // Nobody asks Slurm about a run that was copied here.
  if (queue?.trouble || (readOnly && readOnly.kind !== 'remote')) return 'UNKNOWN';
  return queue?.state === undefined || queue.waitingFor !== undefined ? 'PENDING' : 'RUNNING';
}
