import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode } from '../runtime/errors.ts';

/**
 * Claude Code and Codex cannot be asked whether they have had a message, and would answer it twice. So only the
 * process that creates this file in the run's folder sends the wake, and it does so at once.
 */
const MARKER = 'wake_sent';

export function claimSending(runDir: string): boolean {
  try {
    writeFileSync(join(runDir, MARKER), '', { flag: 'wx', mode: 0o600, flush: true });
    return true;
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return false;
    throw error;
  }
}

/** For a send that is known to have failed. */
export function releaseSending(runDir: string): void {
  rmSync(join(runDir, MARKER));
}

export function isSent(runDir: string): boolean {
  return existsSync(join(runDir, MARKER));
}
