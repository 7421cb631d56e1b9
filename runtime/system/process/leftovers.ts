import { setTimeout as sleep } from 'node:timers/promises';
import { listProcesses, type ProcessEntry, processKey, signalAll } from './table.ts';

const GRACE_MS = 3000;
const LIMIT_MS = 6000;
const POLL_MS = 20;
/** A run's shim and `lmas watch` have the environment of the shell that started them, and no run's id in it. */
const SUPERVISOR = /\/runs\/shim\.sh |\/cli\/bin\.cjs watch /;

/** Reads a variable of the environment that a process started with. */
export type Variables = (name: string) => string | undefined;

/** Ends the processes whose environment `belongs` to a session or a proof, and all below them. lmas jobs are left running. */
export async function endLeftovers(belongs: (variable: Variables) => boolean): Promise<void> {
  const signalled = new Set<string>();
  for (const start = Date.now(); Date.now() < start + LIMIT_MS; await sleep(POLL_MS)) {
    // A child that has cleared its environment shows no sign of the session once its parent has ended.
    const found = findLeftovers((entry) => signalled.has(processKey(entry)) || belongs(variablesOf(entry)));
    if (found.length === 0) return;
    const isLate = Date.now() > start + GRACE_MS;
    const pids = found.flatMap((entry) => (isLate || !signalled.has(processKey(entry)) ? entry.pid : []));
    signalAll(pids, isLate ? 'SIGKILL' : 'SIGTERM');
    for (const entry of found) signalled.add(processKey(entry));
  }
}

function findLeftovers(matches: (entry: ProcessEntry) => boolean): ProcessEntry[] {
  const others = listProcesses().filter(({ pid }) => pid !== process.pid);
  const found = new Set(others.filter((entry) => matches(entry) && !isJob(entry)));
  const jobGroups = new Set(found.size > 0 ? others.filter(isSupervisor).map(({ pid }) => pid) : []);
  for (const member of found)
    for (const entry of others) if (entry.parent === member.pid && !isJob(entry)) found.add(entry);
  // What a shim runs before the job itself has no run's id yet, and is in the shim's group.
  return [...found].filter(({ group }) => !jobGroups.has(group));
}

function isJob(entry: ProcessEntry): boolean {
  const run = variablesOf(entry)('LMAS_RUN_ID');
  return (run !== undefined && run !== process.env.LMAS_RUN_ID) || isSupervisor(entry);
}

function isSupervisor(entry: ProcessEntry): boolean {
  return SUPERVISOR.test(entry.command());
}

function variablesOf(entry: ProcessEntry): Variables {
  const environment = entry.environment();
  return (name) => new RegExp(`(?:^| )${name}=(\\S+)`).exec(environment)?.[1];
}
