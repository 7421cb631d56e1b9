import { basename, dirname, join, relative, resolve } from 'node:path';
import { pace } from './pace.ts';
import { statOf, unlessDenied, walk } from './paths.ts';
import type { Tree } from './snapshots/take.ts';

/** A removal shows in the time of the folder that held the file. */
export async function wasTouchedSince({ folder, isExcluded }: Tree, time: number, paths = ['']): Promise<boolean> {
  const isTouched = (path: string): boolean => {
    const stats = unlessDenied(() => statOf(join(folder, path)));
    // The ctime of a file with two names may be that of the hard link that a snapshot made.
    return stats !== undefined && Math.floor(stats.isFile() && stats.nlink > 1 ? stats.mtimeMs : stats.ctimeMs) > time;
  };
  for (const start of paths.map((path) => relative(folder, resolve(folder, path)))) {
    if (isTouched(statOf(join(folder, start)) ? start : dirname(start))) return true;
    for (const { path } of walk(folder, start, (path) => basename(path) === '.git' || isExcluded(path))) {
      await pace();
      if (isTouched(path)) return true;
    }
  }
  return false;
}
