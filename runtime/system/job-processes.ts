import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { runPaths } from '../runs/paths.ts';
import { readText, writePrivate } from './files.ts';
import { isHeld } from './process/fifo.ts';
import { listProcesses, type ProcessEntry, signalAll } from './process/table.ts';

const KILL_ROUNDS = 100;
const KILL_ROUND_MS = 30;

/**
 * The processes of the job whose shim is `shim`. No one sign finds them all: the group misses `setsid`, parentage
 * misses daemons, and the tag in the environment misses `env -i`.
 */
export function jobProcesses(dir: string, shim: number): ProcessEntry[] {
  const paths = runPaths(dir);
  // With both FIFOs closed, as after a reboot, the number may be someone else's by now.
  const group = isHeld(paths.supervisorFifo) || isHeld(paths.processesFifo) ? shim : undefined;
  const signalled = new Set(readText(paths.signalled)?.split('\n'));
  const tag = ` LMAS_RUN_ID=${basename(dir)} `;
  const others = listProcesses().filter(
    ({ pid, parent }) => pid !== shim && pid !== process.pid && parent !== process.pid,
  );
  const found = new Set(
    others.filter(
      (entry) => entry.group === group || signalled.has(identity(entry)) || ` ${entry.environment()} `.includes(tag),
    ),
  );
  for (const member of found) for (const entry of others) if (entry.parent === member.pid) found.add(entry);
  return [...found];
}

/** Tells the shim that the job is being stopped, then asks every process to end. */
export function terminateJob(dir: string, shim: number, signal: NodeJS.Signals = 'SIGTERM'): void {
  const paths = runPaths(dir);
  const processes = jobProcesses(dir, shim);
  const pids = processes.map(({ pid }) => pid);
  // Its exit is recorded, so it ended by itself, and what it left running is not ours to stop.
  if (readText(paths.jobStatus)?.includes('\nexit ')) return;
  if (isHeld(paths.supervisorFifo)) signalAll([shim], 'SIGUSR1');
  signalAll(pids, signal);
  signalAll(pids, 'SIGCONT');
  // A child that outlives its parent may show no other sign of being the job's.
  writePrivate(paths.signalled, processes.map(identity).join('\n'));
}

/** Returns the processes that even KILL did not end. */
export async function killJob(dir: string, shim: number): Promise<number[]> {
  if (isHeld(runPaths(dir).supervisorFifo)) signalAll([shim], 'SIGUSR1');
  for (let round = 0; ; round += 1) {
    const pids = jobProcesses(dir, shim).map(({ pid }) => pid);
    if (pids.length === 0 || round === KILL_ROUNDS) return pids;
    signalAll(pids, 'SIGKILL');
    await sleep(KILL_ROUND_MS);
  }
}

function identity({ pid, born }: ProcessEntry): string {
  return `${pid} ${born}`;
}
