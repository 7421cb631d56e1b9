import { closeSync, fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { ifPresent } from '../errors.ts';
import { replaceFile } from './replace-file.ts';

export function readText(path: string): string | undefined {
  return ifPresent(() => readFileSync(path, 'utf8'));
}

/** The bytes from `start` to the end of the file. A negative `start` counts from the end. */
export function readFrom(path: string, start: number): Buffer | undefined {
  const fd = ifPresent(() => openSync(path, 'r'));
  if (fd === undefined) return undefined;
  try {
    const { size } = fstatSync(fd);
    const position = start < 0 ? Math.max(0, size + start) : start;
    const bytes = Buffer.alloc(Math.max(0, size - position));
    return bytes.subarray(0, readSync(fd, bytes, 0, bytes.length, position));
  } finally {
    closeSync(fd);
  }
}

/** Replaces a file in one step, for its owner only. Pass `durable` unless the file can be derived again. */
export function writePrivate(path: string, text: string, { durable = false } = {}): void {
  replaceFile(path, text, { mode: 0o600, fsync: durable });
}
