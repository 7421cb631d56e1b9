import { setTimeout as sleep } from 'node:timers/promises';
import { isAlive } from '../../../../runtime/system/process/liveness.ts';
import { listProcesses, type ProcessEntry, signalAll } from '../../../../runtime/system/process/table.ts';

const GRACE_MS = 3000;
const POLL_MS = 50;
/** A run's shim and `lmas watch` have the environment of the shell that started them, and no run's id in it. */
const SUPERVISOR = /\/runs\/shim\.sh | watch (--slurm )?\//;

/**
 * Ends the shell commands that a dead host left running in these sessions. Each leads a process group of its own, and so
 * outlives a host that is killed. What an earlier command put in the background has no leader any more, and is left.
 */
export async function stopStrayCommands(sessions: readonly string[]): Promise<void> {
  const groups = listProcesses()
    .filter((entry) => entry.pid === entry.group && isStray(entry, sessions))
    .map(({ group }) => group);
  if (groups.length === 0) return;
  const members = (): number[] => listProcesses().flatMap(({ pid, group }) => (groups.includes(group) ? pid : []));
  signalAll(members(), 'SIGTERM');
  for (const deadline = Date.now() + GRACE_MS; members().length > 0 && Date.now() < deadline; ) await sleep(POLL_MS);
  signalAll(members(), 'SIGKILL');
}

function isStray(entry: ProcessEntry, sessions: readonly string[]): boolean {
  const environment = entry.environment();
  const variable = (name: string): string | undefined => new RegExp(`(?:^| )${name}=(\\S+)`).exec(environment)?.[1];
  const session = variable('LMAS_OPENCODE_SESSION_ID') ?? variable('OPENCODE_SESSION_ID');
  if (session === undefined || !sessions.includes(session)) return false;
  const run = variable('LMAS_RUN_ID');
  const isHandedOff = (run !== undefined && run !== process.env.LMAS_RUN_ID) || SUPERVISOR.test(entry.command());
  return !isHandedOff && !isAlive(variable('LMAS_OPENCODE_HOME'));
}
