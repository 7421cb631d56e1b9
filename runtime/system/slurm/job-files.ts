import { statSync } from 'node:fs';
import { Stop } from '../../../machines/run/events.ts';
import type { Task } from '../../../machines/run/queue-report.ts';
import type { SlurmObservation } from '../../../machines/run/slurm/owed.ts';
import { parseJson } from '../../json.ts';
import { listFolder } from '../../log/store.ts';
import { runPaths } from '../../runs/paths.ts';
import { readFrom, readText, writePrivate } from '../files.ts';
import { withReserve } from '../reserve.ts';
import { diskStore } from '../store.ts';

/** See batch.sh. */
const MARK = /^(\d+)\.(\d*)\.(\d*)\.(\d+)\.(?:started|(exited|signalled)-(\d+))$/;
const MOST_TASKS_GATHERED = 100;
const GATHERED_BYTES = 2048;

/** What the compute nodes left: each task as its latest attempt ended, and how many an array has. */
export type Marks = { jobId?: string; tasks: Task[]; count: number };

export function slurmPaths(dir: string): Record<'script' | 'command' | 'submission' | 'marks' | 'cancel', string> {
  const job = `${dir}/job`;
  return {
    script: `${job}/batch.sh`,
    command: `${job}/command.sh`,
    submission: `${job}/submission`,
    marks: `${job}/marks`,
    cancel: `${job}/cancel.json`,
  };
}

/** Each task of an array has its own files, as appends from two machines can collide. */
export function taskOutput(dir: string, index: string): { stdout: string; stderr: string } {
  return { stdout: `${dir}/stdout.${index}.log`, stderr: `${dir}/stderr.${index}.log` };
}

export function readSubmission(dir: string): SlurmObservation['submission'] {
  const { submission } = slurmPaths(dir);
  const text = readText(submission);
  if (text === undefined) return undefined;
  return { jobId: /^(\d+)(;.*)?\n/m.exec(text)?.[1], output: text.trim(), at: statSync(submission).mtimeMs };
}

export function readMarks(dir: string): Marks {
  const folder = slurmPaths(dir).marks;
  const marks = listFolder({ store: diskStore }, folder)
    .map((name) => MARK.exec(name))
    .filter((mark) => mark !== null)
    // The latest attempt first, and its end before its start.
    .sort((one, other) => Number(other[4]) - Number(one[4]) || Number(!one[5]) - Number(!other[5]));
  const tasks = marks.map(([name, , index, , restarts, end, code]): Task => {
    const task = { index: index || undefined, restarts: Number(restarts) };
    if (!end) return { ...task, state: 'FORGOTTEN' };
    const state = end === 'signalled' ? 'SIGNALLED' : code === '0' ? 'COMPLETED' : 'FAILED';
    return { ...task, state, exitCode: Number(code), endedAt: Math.round(statSync(`${folder}/${name}`).mtimeMs) };
  });
  return { jobId: marks[0]?.[1], tasks, count: Number(marks[0]?.[3] ?? 0) };
}

/** A file, since only the machine that owns the log may append to it. */
export function requestCancel(dir: string, reason: string): void {
  const request: Stop = { outcome: 'cancelled', reason, killAt: Date.now() };
  withReserve(dir, () => writePrivate(slurmPaths(dir).cancel, JSON.stringify(request), { durable: true }));
}

export function cancelRequest(dir: string): Stop | undefined {
  return parseJson(Stop, readText(slurmPaths(dir).cancel));
}

/** Puts the end of each task's output in the run's own logs, failures last, since the wake quotes their end. */
export function gatherOutput(dir: string, tasks: Task[]): void {
  const isBad = ({ state }: Task): number => Number(state !== 'COMPLETED');
  const sorted = tasks.toSorted((one, other) => isBad(one) - isBad(other) || Number(one.index) - Number(other.index));
  for (const stream of ['stdout', 'stderr'] as const) {
    const sections = sorted.slice(-MOST_TASKS_GATHERED).map(({ index = '', state }) => {
      const file = taskOutput(dir, index)[stream];
      const tail = /^\d+$/.test(index) && readFrom(file, -GATHERED_BYTES)?.toString().trimEnd();
      return tail ? `==> ${file} (${state}) <==\n${tail}\n` : '';
    });
    writePrivate(runPaths(dir)[stream], sections.join(''));
  }
}
