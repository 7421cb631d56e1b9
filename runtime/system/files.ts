import { closeSync, fstatSync, openSync, readFileSync, readSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { ifPresent } from '../errors.ts';

export function readText(path: string): string | undefined {
  return ifPresent(() => readFileSync(path, 'utf8'));
}

/** The bytes from `start` on, at most `length` of them. A negative `start` counts from the end. */
export function readFrom(path: string, start: number, length = Infinity): Buffer | undefined {
  const fd = ifPresent(() => openSync(path, 'r'));
  if (fd === undefined) return undefined;
  try {
    const { size } = fstatSync(fd);
    const position = start < 0 ? Math.max(0, size + start) : start;
    const bytes = Buffer.alloc(Math.min(length, Math.max(0, size - position)));
    return bytes.subarray(0, readSync(fd, bytes, 0, bytes.length, position));
  } finally {
    closeSync(fd);
  }
}

/**
 * Replaces one of lmas's own files in one step, for its owner only. Pass `durable` unless it can be derived again.
 * Unlike `replaceFile`, it never writes through a symlink, which a cloned project could point anywhere.
 */
export function writePrivate(path: string, text: string, { durable = false } = {}): void {
  const temporary = `${path}.${Math.random().toString(36).slice(2)}.tmp`;
  try {
    writeFileSync(temporary, text, { flag: 'wx', mode: 0o600, flush: durable });
    renameSync(temporary, path);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
}
