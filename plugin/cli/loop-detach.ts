import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { isOpen } from '../../machines/loop/state.ts';
import { followUntil } from '../../runtime/log/follow.ts';
import { awaitQuiet } from '../../runtime/loops/requests.ts';
import type { LoopLog } from '../../runtime/loops/store.ts';
import { selfCommand } from '../../runtime/system/process/self.ts';
import type { TerminalDriver } from './loop-driver.ts';

/** The hidden option that makes `lmas loop run` the detached process itself. */
export const DETACHED_OPTION = '--detached-driver';

/** Begins the last line that the detached process writes to the one that started it. No message can hold it. */
const STARTED = '\0';

/**
 * Runs this same command again in a session of its own, and shows what it says until its loop has started.
 * Returns the loop's id, or the exit code of a command that started none.
 */
export async function startDetached(): Promise<{ id: string } | { exitCode: number }> {
  const [file, ...args] = selfCommand('loop', 'run', DETACHED_OPTION, ...process.argv.slice(4));
  // With the id of a job that this runs in, it would be stopped with that job.
  const env = { ...process.env, LMAS_RUN_ID: undefined };
  // It mostly waits, and left to grow, V8's space for new objects adds 25 MB to it.
  if (!process.versions.bun) args.unshift('--optimize-for-size');
  const child = spawn(file, args, { env, detached: true, stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  for await (const line of createInterface({ input: child.stderr })) {
    if (line.startsWith(STARTED)) {
      child.stderr.destroy();
      child.unref();
      return { id: line.slice(STARTED.length) };
    }
    console.error(line);
  }
  return { exitCode: (await exited)[0] || 2 };
}

/** Runs in the detached process once its loop has started, through pauses and questions, until the end or `stop`. */
export async function driveDetached(
  log: LoopLog,
  driver: TerminalDriver | undefined,
  stop: AbortSignal,
): Promise<void> {
  const isNeeded = driver !== undefined && !isDetached(log);
  if (isNeeded) log.world.store.write(tokenFile(log), driver.token);
  process.stderr.on('error', () => {}).write(`${STARTED}${log.id}\n`);
  if (!isNeeded) return;
  console.error = (text: string): void => appendToDriverLog(log, text);
  await followUntil(log.world, [log.file], () => {
    if (!log.refresh().exists || log.readOnly || !isOpen(log.state)) return true;
    if (stop.aborted && log.state.loop.value !== 'running') return true;
    driver.takeOver(log);
    return undefined;
  });
  if (log.exists) await awaitQuiet(log);
}

/** Whether a detached process keeps this loop going. */
export function isDetached(log: LoopLog): boolean {
  return log.world.jobs.isAlive(log.world.store.read(tokenFile(log))?.toString());
}

function tokenFile({ dir }: LoopLog): string {
  return join(dir, 'detached.txt');
}

function appendToDriverLog({ dir }: LoopLog, text: string): void {
  try {
    appendFileSync(join(dir, 'driver.log'), `${new Date().toISOString()} ${text}\n`, { mode: 0o600 });
  } catch {
    // A full disk or a loop that was cleaned up must not end the driver.
  }
}
