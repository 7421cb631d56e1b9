import type { Ending, Outcome, Stop } from '../events.ts';
import { STOP_EXIT_CODES, stopped } from '../owed.ts';
import type { QueueReport, Task } from '../queue-report.ts';

type End = { outcome: Outcome; reason?: string };

/** The final states. The exit code alone would mislead: a job that is cancelled or out of time can report 0. */
const ENDS: Record<string, End> = {
  COMPLETED: { outcome: 'succeeded' },
  FAILED: { outcome: 'failed' },
  CANCELLED: { outcome: 'cancelled', reason: 'it was cancelled outside lmas (Slurm state CANCELLED)' },
  TIMEOUT: { outcome: 'timeout', reason: 'it reached its time limit (Slurm state TIMEOUT)' },
  DEADLINE: { outcome: 'timeout', reason: 'it could not finish by its deadline (Slurm state DEADLINE)' },
  NODE_FAIL: { outcome: 'failed', reason: 'its node failed (Slurm state NODE_FAIL)' },
  BOOT_FAIL: { outcome: 'failed', reason: 'its node did not boot (Slurm state BOOT_FAIL)' },
  OUT_OF_MEMORY: { outcome: 'failed', reason: 'it ran out of memory (Slurm state OUT_OF_MEMORY)' },
  PREEMPTED: { outcome: 'failed', reason: 'another job took its place (Slurm state PREEMPTED)' },
  // These three are our own words for what Slurm has no state for.
  NOT_LAUNCHED: {
    outcome: 'failed',
    reason: "Slurm could not launch it (JobLaunchFailure), as happens when the node cannot write to the run's folder",
  },
  SIGNALLED: { outcome: 'failed', reason: 'Slurm stopped it, and has since forgotten why' },
  FORGOTTEN: { outcome: 'lost', reason: 'Slurm has forgotten it, and it left no exit code' },
};

/** The states that our own `scancel` can leave. */
const STOPPED_STATES = ['CANCELLED', 'SIGNALLED', 'FORGOTTEN'];
const WORST_FIRST: Outcome[] = ['failed', 'timeout', 'cancelled', 'lost', 'succeeded'];
const MOST_TASKS_NAMED = 10;

/** Reasons to wait that neither time nor a free node removes. */
const DEAD_ENDS = /^(DependencyNeverSatisfied|JobHoldMaxRequeue|launch.failed.requeued.held)$/;
/** The same, unless the job may go to another partition: Slurm shows the reason of only one. */
const PARTITION_DEAD_ENDS =
  /^(Partition(NodeLimit|TimeLimit|Config)|BadConstraints|(QOS|Assoc)Max\w+Per(Job|Node)\w*)$/;

export function hasEnded({ state }: Task): boolean {
  return Object.hasOwn(ENDS, state);
}

/** One entry for each task. Where sources disagree, the earlier one is believed. */
export function mergeTasks(...sources: Task[][]): Task[] {
  const merged = new Map<string | undefined, Task>();
  for (const task of sources.flat()) if (!merged.has(task.index)) merged.set(task.index, task);
  return [...merged.values()];
}

/** Where a job stands, given all of its tasks. `stop` is our request to end it, if there is one. */
export function reportOn(tasks: Task[], stop: Stop | undefined, now: number): Omit<QueueReport, 'askedAt'> {
  const live = tasks.filter((task) => !hasEnded(task));
  const isWaiting = live.length > 0 && live.every(({ state }) => state === 'PENDING');
  const isArray = tasks.some(({ index }) => index !== undefined);
  return {
    state: isArray ? tally(tasks) : tasks[0]?.state,
    waitingFor: isWaiting ? [...new Set(live.map(({ reason }) => reason))].join(', ') : undefined,
    neverStarts: isWaiting && live.every(isDeadEnd),
    restarts: tasks.reduce((sum, { restarts = 0 }) => sum + restarts, 0),
    endedTasks: isArray ? tasks.filter(hasEnded) : [],
    ending: live.length === 0 ? ending(tasks, stop, now) : undefined,
  };
}

function ending(tasks: Task[], stop: Stop | undefined, now: number): Ending {
  const endedAt = tasks.reduce((latest, task) => Math.max(latest, task.endedAt ?? 0), 0) || now;
  if (stop && tasks.some(({ state }) => STOPPED_STATES.includes(state))) return stopped(stop, endedAt);
  const rank = (task: Task): number => WORST_FIRST.indexOf(endOf(task).outcome);
  const worst = tasks.reduce((one, other) => (rank(other) < rank(one) ? other : one));
  const { outcome, reason } = endOf(worst);
  return {
    outcome,
    endedAt,
    // A 0 beside a failure would read as success.
    exitCode: outcome === 'succeeded' ? 0 : (STOP_EXIT_CODES[outcome] ?? (worst.exitCode || undefined)),
    reason: worst.index === undefined || outcome === 'succeeded' ? reason : `its tasks ended as ${tally(tasks)}`,
  };
}

function endOf({ state }: Task): End {
  return ENDS[state] ?? { outcome: 'lost' };
}

function isDeadEnd({ reason = '', partitions = [] }: Task): boolean {
  return DEAD_ENDS.test(reason) || (partitions.length <= 1 && PARTITION_DEAD_ENDS.test(reason));
}

/** `COMPLETED [0, 2], FAILED [1], PENDING [3-9]`. */
function tally(tasks: Task[]): string {
  const sorted = tasks.toSorted(
    (one, other) => Number.parseInt(one.index ?? '', 10) - Number.parseInt(other.index ?? '', 10),
  );
  const named = (state: string): string => {
    const indices = sorted.filter((task) => task.state === state).map(({ index }) => index);
    const more = indices.length - MOST_TASKS_NAMED;
    return `${state} [${indices.slice(0, MOST_TASKS_NAMED).join(', ')}${more > 0 ? ` and ${more} more` : ''}]`;
  };
  return [...new Set(sorted.map(({ state }) => state))].map(named).join(', ');
}
