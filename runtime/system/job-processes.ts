import { basename } from 'node:path';
import { ifPossible } from '../errors.ts';
import { waitUntil } from '../log/follow.ts';
import { runPaths } from '../runs/paths.ts';
import { realClock } from './clock.ts';
import { readText, writePrivate } from './files.ts';
import { isHeld } from './process/fifo.ts';
import { listProcesses, type ProcessEntry, processKey, signalAll } from './process/table.ts';

const KILL_ROUNDS = 100;
const KILL_ROUND_MS = 30;
const LEFTOVER_GRACE = { pollMs: KILL_ROUND_MS, limitMs: 2000 };

/**
 * The processes of the job whose shim is `shim`. No one sign finds them all: the group misses `setsid`, parentage
 * misses daemons, and the tag in the environment misses `env -i`.
 */
export function jobProcesses(dir: string, shim: number): ProcessEntry[] {
  const paths = runPaths(dir);
  const id = basename(dir);
  const all = listProcesses();
  // If nothing of the job is alive, as after a reboot, another process may have the shim's pid by now.
  const isGroupOurs =
    isHeld(paths.supervisorFifo) ||
    isHeld(paths.processesFifo) ||
    all.some((entry) => entry.pid === shim && entry.command().includes(id));
  const group = isGroupOurs ? shim : undefined;
  const signalled = new Set(readText(paths.signalled)?.split('\n'));
  const tag = ` LMAS_RUN_ID=${id} `;
  // Once the job has exited, the shim's children are its timer and the watcher's helpers, not the job's.
  const spared = hasExited(dir) ? [process.pid, shim] : [process.pid];
  const others = all.filter(({ pid, parent }) => pid !== shim && pid !== process.pid && !spared.includes(parent));
  const found = new Set(
    others.filter(
      (entry) => entry.group === group || signalled.has(processKey(entry)) || ` ${entry.environment()} `.includes(tag),
    ),
  );
  for (const member of found) for (const entry of others) if (entry.parent === member.pid) found.add(entry);
  return [...found];
}

/** Tells the shim that the job is being stopped, then asks every process to end. */
export function terminateJob(dir: string, shim: number, signal: NodeJS.Signals = 'SIGTERM'): void {
  const processes = jobProcesses(dir, shim);
  // It ended by itself, and what it left running is not ours to stop.
  if (hasExited(dir)) return;
  if (isHeld(runPaths(dir).supervisorFifo)) signalAll([shim], 'SIGUSR1');
  askToEnd(dir, processes, signal);
}

/** Ends what a job that has exited left running. Returns the processes that even KILL did not end. */
export async function stopLeftovers(dir: string, shim: number): Promise<number[]> {
  const leftovers = jobProcesses(dir, shim);
  if (leftovers.length === 0) return [];
  askToEnd(dir, leftovers, 'SIGTERM');
  await waitUntil(realClock, () => jobProcesses(dir, shim).length === 0, LEFTOVER_GRACE);
  return killJob(dir, shim);
}

/** Returns the processes that even KILL did not end. */
export async function killJob(dir: string, shim: number): Promise<number[]> {
  if (isHeld(runPaths(dir).supervisorFifo)) signalAll([shim], 'SIGUSR1');
  for (let round = 0; ; round += 1) {
    const pids = jobProcesses(dir, shim).map(({ pid }) => pid);
    if (pids.length === 0 || round === KILL_ROUNDS) return pids;
    signalAll(pids, 'SIGKILL');
    await realClock.sleep(KILL_ROUND_MS);
  }
}

function askToEnd(dir: string, processes: ProcessEntry[], signal: NodeJS.Signals): void {
  const pids = processes.map(({ pid }) => pid);
  signalAll(pids, signal);
  signalAll(pids, 'SIGCONT');
  // A child that outlives its parent may show no other sign of being the job's.
  ifPossible(() => writePrivate(runPaths(dir).signalled, processes.map(processKey).join('\n')));
}

function hasExited(dir: string): boolean {
  return readText(runPaths(dir).jobStatus)?.includes('\nexit ') ?? false;
}
