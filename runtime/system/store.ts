import {
  appendFileSync,
  closeSync,
  constants,
  existsSync,
  fdatasyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { ifPossible, ifPresent, isDiskFull, LmasError } from '../errors.ts';
import type { Store } from '../ports/world.ts';
import { readFrom, writePrivate } from './files.ts';
import { claimOwnership, ownershipOf } from './ownership.ts';
import { fillReserve, withReserve } from './reserve.ts';
import { createStateFolder } from './state-folder.ts';

/** Bun drops the last of several quick file events, so each burst is reported once more after this long. */
const REPEAT_MS = 60;

export const diskStore: Store = {
  read: (path, start = 0) => readFrom(path, start),
  append(path, bytes, options): void {
    const dir = dirname(path);
    if (options?.create) closeSync(openSync(path, 'wx', 0o600));
    withReserve(dir, () => writeDurably(path, constants.O_WRONLY | constants.O_APPEND, bytes));
    if (options?.create) fillReserve(dir);
  },
  setByte: (path, position, byte) => writeDurably(path, 'r+', Buffer.of(byte), position),
  write: writePrivate,
  note: (path, text) => ifPossible(() => appendFileSync(path, text, { mode: 0o600 })),
  // Appending nothing, unlike writing it, cannot empty a file that a cloned project's symlink points to.
  touch: (path) => ifPresent(() => appendFileSync(path, '', { mode: 0o600 })),
  exists: existsSync,
  stat(path): ReturnType<Store['stat']> {
    const stats = ifPossible(() => statSync(path, { throwIfNoEntry: false }));
    return stats && { size: stats.size, changedAt: stats.ctimeMs };
  },
  list: (dir) => (ifPresent(() => readdirSync(dir)) ?? []).sort(),
  makeFolder: (dir) => mkdirSync(dir, { recursive: true, mode: 0o700 }) !== undefined,
  makeStateFolder: createStateFolder,
  link: symlinkSync,
  resolve: (path) => ifPresent(() => realpathSync(path)),
  move: renameSync,
  remove: (path) => rmSync(path, { recursive: true, force: true, maxRetries: 3 }),
  watch,
  claim: claimOwnership,
  ownership: ownershipOf,
};

function writeDurably(path: string, flags: string | number, bytes: Buffer, position?: number): void {
  const fd = openSync(path, flags, 0o600);
  try {
    // A disk that fills in mid-write gives a short write, not an error.
    if (writeSync(fd, bytes, 0, bytes.length, position) < bytes.length) throw diskFull(path);
    fdatasyncSync(fd);
  } catch (error) {
    throw isDiskFull(error) ? diskFull(path) : error;
  } finally {
    closeSync(fd);
  }
}

function diskFull(path: string): LmasError {
  const error = new LmasError(`The disk is full: a record did not fit in ${path}.`, 'Free some space and try again.');
  return Object.assign(error, { code: 'ENOSPC' });
}

async function watch(path: string, changed: () => void): Promise<() => Promise<void>> {
  let repeat: NodeJS.Timeout | undefined;
  const onChange = (): void => {
    changed();
    clearTimeout(repeat);
    repeat = setTimeout(changed, REPEAT_MS);
  };
  const watcher = (await import('chokidar')).watch(path, { depth: 0, ignoreInitial: true });
  // A watch that fails, as at the inotify limit, leaves the caller's polling.
  watcher.on('ready', changed).on('all', onChange).on('error', changed);
  return async (): Promise<void> => {
    await watcher.close();
    clearTimeout(repeat);
  };
}
