import { execFile } from 'node:child_process';
import type { Cluster } from '../../../machines/run/events.ts';
import type { Task } from '../../../machines/run/queue-report.ts';

/** Slurm's commands give up on a silent controller well before this. */
const COMMAND_TIMEOUT_MS = 90_000;
/** A user's own defaults, such as SQUEUE_PARTITION, would hide our jobs. */
const DEFAULTS = /^(SQUEUE_|SCANCEL_|SACCT_|SLURM_CLUSTERS$)/;

const QUEUE_FIELDS = [
  'ArrayJobID',
  'ArrayTaskID',
  'State',
  'Reason',
  'exit_code',
  'RestartCnt',
  'EndTime',
  'Partition',
  'Command',
];
const FIELD_END = '\x1f';
const ROW_END = '\x1e';

/** `failure` is in the program's own words, if it gave any. */
type Answer = { stdout: string; failure: string | undefined };

export type JobRecord = { jobId: string; task: Task };

/** `script` is the path that the job was submitted with, which tells whose it is even if its id is unknown or reused. */
export type QueueRow = JobRecord & { script: string };

/** All of this user's jobs that the controller remembers, or why it did not say. */
export async function squeue(cluster: Cluster): Promise<{ rows: QueueRow[] } | { trouble: string }> {
  // A field with a suffix is never cut short.
  const format = `${QUEUE_FIELDS.map((field) => `${field}:${FIELD_END}`).join(',')}${ROW_END}`;
  const args = [`--user=${process.getuid?.()}`, '--all', '--states=all', '--noheader', `--Format=${format}`];
  const { stdout, failure } = await slurm(cluster, 'squeue', args);
  return failure ? { trouble: failure } : { rows: stdout.split(ROW_END).slice(0, -1).map(queueRow) };
}

/** What accounting, or else the job completion log, has on these jobs, the latest first. A site may keep neither. */
export async function sacct(cluster: Cluster, jobIds: string[]): Promise<JobRecord[]> {
  const args = ['--allocations', '--noheader', '--parsable2', `--jobs=${jobIds}`, '--format=jobid,state,exitcode,end'];
  const accounts = await slurm(cluster, 'sacct', args);
  const { stdout } = accounts.failure ? await slurm(cluster, 'sacct', ['--completion', ...args]) : accounts;
  // Such as `12|FAILED|3:0|1782881110` and `12_[4-9]|CANCELLED by 1000|0:0|1782881110`.
  return [...stdout.matchAll(/^(\d+)(?:_\[?([^\]|]+)\]?)?\|(\w+)[^|]*\|(\d+):(\d+)\|(.*)$/gm)]
    .map(([, jobId = '', index, state = '', code, signal, end]) => ({
      jobId,
      task: { index, ...ended(state, Number(code), Number(signal)), endedAt: timeOf(end) },
    }))
    .reverse();
}

/** Returns why it failed, if it did. */
export async function scancel(cluster: Cluster, jobIds: string[]): Promise<string | undefined> {
  return (await slurm(cluster, 'scancel', ['--quiet', ...jobIds])).failure;
}

/** Not through execa, which would add a third to the bundle that every `lmas status` loads. */
export function runSlurm(program: string, args: string[], env: NodeJS.ProcessEnv): Promise<Answer> {
  return new Promise((resolve) => {
    execFile(
      program,
      args,
      { cwd: '/', env, timeout: COMMAND_TIMEOUT_MS, maxBuffer: Infinity },
      (error, stdout, stderr) => resolve({ stdout, failure: error ? stderr.trim() || error.message : undefined }),
    ).stdin?.end();
  });
}

function slurm({ bin, conf }: Cluster, program: string, args: string[]): Promise<Answer> {
  const inherited = Object.entries(process.env).filter(([name]) => !DEFAULTS.test(name));
  const env = {
    ...Object.fromEntries(inherited),
    PATH: `${bin}:${process.env.PATH}`,
    SLURM_CONF: conf,
    SLURM_TIME_FORMAT: '%s',
  };
  return runSlurm(program, args, env);
}

function queueRow(row: string): QueueRow {
  const [jobId = '', index, state = '', reason, status = '', restarts, end, partitions, ...script] = row
    .trim()
    .split(FIELD_END);
  return {
    jobId,
    script: script.join(FIELD_END),
    task: {
      index: index === 'N/A' ? undefined : index,
      ...ended(state, ...codeAndSignal(status)),
      reason,
      restarts: Number(restarts) || 0,
      endedAt: timeOf(end),
      partitions: partitions?.split(','),
    },
  };
}

/** `squeue` prints `CODE:SIGNAL` since Slurm 23.02, and a raw wait status before. */
function codeAndSignal(status: string): [number, number] {
  const [code = 0, signal] = status.split(':').map(Number);
  return signal === undefined ? [(code >> 8) & 0xff, code & 0x7f] : [code, signal];
}

/** Slurm puts its own error number, 4021, in place of the status of a job whose output it could not open. */
function ended(state: string, code: number, signal: number): Pick<Task, 'state' | 'exitCode'> {
  if (state === 'FAILED' && signal === (4021 & 0x7f)) return { state: 'NOT_LAUNCHED' };
  // Beside OUT_OF_MEMORY, the signal is a code of Slurm's too.
  return { state, exitCode: signal > 0 && state === 'FAILED' ? 128 + signal : signal > 0 ? undefined : code };
}

function timeOf(seconds: string | undefined): number | undefined {
  return Number(seconds) * 1000 || undefined;
}
