import { readdirSync, readFileSync, type Stats, statSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode } from '../../errors.ts';
import { sha256 } from '../../hash.ts';

// For the files that no snapshot holds. One that is gone, forbidden or a loop of links counts as absent.

export const LARGEST_READ = 256 * 1024;
/** Hosts keep installed packages and whole checkouts in the folders that hold their settings. */
const NOT_ENTERED = new Set(['node_modules', 'worktrees', '.git']);

export function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EACCES', 'EPERM', 'ELOOP'].includes(errorCode(error) ?? '')) return undefined;
    throw error;
  }
}

export function statsOf(path: string): Stats | undefined {
  return ifReadable(() => statSync(path));
}

/** Undefined for a large file, and for a pipe or a device, which could block. */
export function smallText(path: string): string | undefined {
  const stats = statsOf(path);
  return stats?.isFile() && stats.size <= LARGEST_READ ? ifReadable(() => readFileSync(path, 'utf8')) : undefined;
}

/** Of a file's text and whether it can be run. A large file goes by its size. */
export function hashOf(path: string): string | undefined {
  const stats = statsOf(path);
  return stats && sha256(`${stats.mode & 0o100} ${smallText(path) ?? stats.size}`);
}

/** Changes whenever the file is written. */
export function stamp(path: string): string {
  const stats = statsOf(path);
  return [stats?.ino, stats?.size, stats?.ctimeMs].join();
}

/** The files in a folder and those below it, relative to `root`. */
export function filesUnder(root: string, folder: string): string[] {
  const entries = ifReadable(() => readdirSync(join(root, folder), { withFileTypes: true })) ?? [];
  return entries
    .filter(({ name }) => !NOT_ENTERED.has(name))
    .flatMap((entry) => (entry.isDirectory() ? filesUnder(root, join(folder, entry.name)) : join(folder, entry.name)));
}
