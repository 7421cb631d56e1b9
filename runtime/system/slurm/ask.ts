import type { Cluster, Stop } from '../../../machines/run/events.ts';
import type { QueueReport, Task } from '../../../machines/run/queue-report.ts';
import { isArray, parseOption } from '../../../machines/run/slurm/options.ts';
import { hasEnded, mergeTasks, reportOn } from '../../../machines/run/slurm/tasks.ts';
import { ifPossible, ifPresent } from '../../errors.ts';
import type { Run } from '../../ports/jobs.ts';
import { runPaths } from '../../runs/paths.ts';
import { queueReport } from '../../runs/view.ts';
import { writePrivate } from '../files.ts';
import { withReserve } from '../reserve.ts';
import { diskStore } from '../store.ts';
import { type JobRecord, type QueueRow, sacct, scancel, squeue } from './commands.ts';
import { cancelRequest, gatherOutput, readMarks, readSubmission } from './job-files.ts';

/** An accounting record that ended longer than this before the run began is that of an earlier job with the same id. */
const CLOCK_SKEW_MS = 60_000;

type Job = { log: Run; jobId: string | undefined; endedTasks: Task[] };
type SeenJob = Job & { queued: Task[] };

/** Renews the report on each run with one `squeue` call for all, and cancels the jobs that are to be stopped. */
export async function askSlurm(logs: Run[]): Promise<void> {
  const clusters = new Map<string, { cluster: Cluster; jobs: Job[] }>();
  for (const log of logs) {
    const { cluster } = log.state.created;
    const report = queueReport({ store: diskStore }, log.dir);
    if (!cluster || report?.ending) continue;
    const key = JSON.stringify(cluster);
    const group = clusters.get(key) ?? { cluster, jobs: [] };
    // Read before asking: a job that is submitted meanwhile would look forgotten.
    const jobId = log.state.run.context.jobId ?? readSubmission(log.dir)?.jobId ?? readMarks(log.dir).jobId;
    group.jobs.push({ log, jobId, endedTasks: report?.endedTasks ?? [] });
    clusters.set(key, group);
  }
  for (const { cluster, jobs } of clusters.values()) await askCluster(cluster, jobs);
}

async function askCluster(cluster: Cluster, jobs: Job[]): Promise<void> {
  const askedAt = Date.now();
  const queue = await squeue(cluster);
  if ('trouble' in queue) {
    for (const { log, jobId, endedTasks } of jobs) saveReport(log, { askedAt, jobId, endedTasks, ...queue });
    return;
  }
  const seen = jobs.map((job) => findInQueue(job, queue.rows));
  const toStop = seen.filter(({ log, queued }) => queued.some(isCancellable) && stopOf(log));
  const refusal = toStop.length > 0 ? await scancel(cluster, idsOf(toStop)) : undefined;
  const toLookUp = idsOf(seen.filter(isPartlyForgotten));
  const accounts = toLookUp.length > 0 ? await sacct(cluster, toLookUp) : [];

  for (const job of seen) {
    const { log, jobId } = job;
    const where = jobId ? reportOn(allTasks(job, accounts), stopOf(log), askedAt) : { endedTasks: [] };
    saveReport(log, { askedAt, jobId, ...where, trouble: toStop.includes(job) ? refusal : undefined });
  }
}

function findInQueue(job: Job, rows: QueueRow[]): SeenJob {
  const folder = `/${job.log.id}/job/`;
  const own = rows.filter((row) => row.jobId === (job.jobId ?? row.jobId) && row.script.includes(folder));
  return { ...job, jobId: job.jobId ?? own[0]?.jobId, queued: own.map(({ task }) => task) };
}

/** Whether the job is over, and the queue no longer tells all of how it ended. */
function isPartlyForgotten({ log, queued, endedTasks }: SeenJob): boolean {
  if (queued.length === 0) return true;
  return queued.every(hasEnded) && mergeTasks(queued, endedTasks).length < readMarks(log.dir).count;
}

function allTasks({ log, jobId, queued, endedTasks }: SeenJob, accounts: JobRecord[]): Task[] {
  const known = mergeTasks(queued, endedTasks);
  if (!queued.every(hasEnded)) return known;
  const { created } = log.state;
  const hasTasks = isArray(created.sbatch?.map(parseOption) ?? []);
  const accounted = accounts
    .flatMap((record) => (record.jobId === jobId ? record.task : []))
    // The job completion log files an array's last task under the id of the whole.
    .filter((task) => (task.index !== undefined) === hasTasks)
    .filter((task) => hasEnded(task) && (task.endedAt ?? 0) > created.at - CLOCK_SKEW_MS);
  const marks = readMarks(log.dir);
  const tasks = mergeTasks(known, accounted, marks.tasks);
  if (tasks.length === 0) return [{ state: 'FORGOTTEN' }];
  const isWhole = tasks.length >= marks.count || tasks.some(({ index = '' }) => /\D/.test(index));
  return isWhole ? tasks : [...tasks, { index: 'the rest', state: 'FORGOTTEN' }];
}

function saveReport(log: Run, report: QueueReport): void {
  const saved = queueReport({ store: diskStore }, log.dir);
  // Another process has already saved a newer report, or the final one.
  if (saved?.ending || (saved && !report.ending && saved.askedAt > report.askedAt && saved.askedAt <= Date.now()))
    return;
  // A run whose submission was refused is removed.
  ifPresent(() => {
    if (report.ending && report.endedTasks.length > 0) ifPossible(() => gatherOutput(log.dir, report.endedTasks));
    const save = (): void => writePrivate(runPaths(log.dir).queueReport, JSON.stringify(report));
    // On a full disk, the spare space is kept for the one report that the wake needs.
    if (report.ending) withReserve(log.dir, save);
    else ifPossible(save);
  });
}

function stopOf(log: Run): Stop | undefined {
  return log.refresh().state.run.context.stop ?? cancelRequest(log.dir);
}

/** A job that is being requeued shows as COMPLETING, and is cancelled once it is pending again. */
function isCancellable(task: Task): boolean {
  return !hasEnded(task) && task.state !== 'COMPLETING';
}

function idsOf(jobs: Job[]): string[] {
  return jobs.flatMap(({ jobId }) => jobId ?? []);
}
