import { randomBytes } from 'node:crypto';
import { lstatSync, rmSync, statfsSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ifPossible, isDiskFull } from '../errors.ts';

// A job that fills the disk must still be recorded as ended, and wake its agent. So each folder of logs holds a
// file of spare space, which is given up a block at a time when a record does not fit.

const RESERVE_BYTES = 65_536;
const BLOCK_BYTES = 4096;

/** Refills the reserve beside the log in `logDir`, unless that would take the last of the disk. */
export function fillReserve(logDir: string): void {
  const file = reserveFile(logDir);
  ifPossible(() => {
    const size = lstatSync(file, { throwIfNoEntry: false })?.size;
    if (size === RESERVE_BYTES) return;
    const { bavail, bsize } = statfsSync(logDir);
    if (bavail * bsize < 2 * RESERVE_BYTES) return;
    rmSync(file, { force: true });
    // Random, since a file system that compresses would keep no room for zeros.
    writeFileSync(file, randomBytes(RESERVE_BYTES), { flag: 'wx', mode: 0o600 });
  });
}

/** Repeats `write` for as long as the disk is full and the reserve has space to give. */
export function withReserve(logDir: string, write: () => void): void {
  for (;;) {
    try {
      write();
      return;
    } catch (error) {
      if (!isDiskFull(error) || !ifPossible(() => releaseBlock(reserveFile(logDir)))) throw error;
    }
  }
}

function releaseBlock(file: string): boolean {
  const stats = lstatSync(file);
  if (!stats.isFile() || stats.size === 0) return false;
  truncateSync(file, Math.max(0, stats.size - BLOCK_BYTES));
  return true;
}

function reserveFile(logDir: string): string {
  return join(dirname(logDir), '.reserve');
}
