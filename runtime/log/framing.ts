import { closeSync, constants, fdatasyncSync, openSync, writeSync } from 'node:fs';
import { LmasError } from '../errors.ts';

const LF = 0x0a;

export type Line = {
  json: string;
  /** Whether what a dying writer left of its record stands before this one. */
  followsTear: boolean;
};

/**
 * A record is TAB + JSON + LF in one write. JSON holds no raw tab, so the tab fences a record off from a torn one
 * before it, and the line feed proves it whole.
 */
export function appendRecord(file: string, record: object, { create = false } = {}): void {
  const bytes = Buffer.from(`\t${JSON.stringify(record)}\n`);
  const fd = openSync(file, create ? 'ax' : constants.O_WRONLY | constants.O_APPEND, 0o600);
  try {
    // A full disk gives a short write, not an error.
    if (writeSync(fd, bytes) < bytes.length) {
      throw new LmasError(`The disk is full: a record did not fit in ${file}.`, 'Free some space and try again.');
    }
    fdatasyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** The whole lines in `bytes`, and their length. What follows the last line feed may still be being written. */
export function splitRecords(bytes: Buffer): { lines: Line[]; length: number } {
  const length = bytes.lastIndexOf(LF) + 1;
  const lines = bytes
    .toString('utf8', 0, length)
    .split('\n')
    .slice(0, -1)
    .map((line) => {
      const tab = line.lastIndexOf('\t');
      return { json: line.slice(tab + 1), followsTear: tab > 0 };
    });
  return { lines, length };
}
