import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { errorCode } from '../../../runtime/errors.ts';
import { runPaths } from '../../../runtime/runs/paths.ts';

// Claude Code and Codex cannot be asked whether they have had a message, and would answer it twice. So only the
// process that creates a marker in the run's folder sends the wake, and it does so at once.

export function claimSending(runDir: string): boolean {
  try {
    writeFileSync(runPaths(runDir).wakeSent, '', { flag: 'wx', mode: 0o600, flush: true });
    return true;
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return false;
    throw error;
  }
}

/** For a send that is known to have failed. */
export function releaseSending(runDir: string): void {
  rmSync(runPaths(runDir).wakeSent);
}

export function isSent(runDir: string): boolean {
  return existsSync(runPaths(runDir).wakeSent);
}
