import { createHash } from 'node:crypto';
import { createReadStream, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { errorCode } from '../errors.ts';
import { isSecretFile } from '../secrets.ts';
import type { FileEntry } from './store.ts';

const LARGEST_COPY = 1024 * 1024;

/** What a file holds now. `object` is its content as a git blob, unless that is withheld. */
export async function readEntry(
  path: string,
  stats: Stats,
  algorithm: string,
): Promise<{ entry: FileEntry; object?: Buffer }> {
  const mode = stats.isSymbolicLink() ? '120000' : stats.mode & 0o100 ? '100755' : '100644';
  const isSecret = isSecretFile(path);
  const hash = createHash(algorithm);
  try {
    if (stats.size > LARGEST_COPY) {
      for await (const chunk of createReadStream(path, { highWaterMark: LARGEST_COPY })) hash.update(chunk);
      return { entry: { mode, blob: hash.digest('hex'), withheld: isSecret ? 'secret' : 'large' } };
    }
    const content = stats.isSymbolicLink() ? readlinkSync(path, 'buffer') : readFileSync(path);
    const object = Buffer.concat([Buffer.from(`blob ${content.length}\0`), content]);
    const blob = hash.update(object).digest('hex');
    if (isSecret || content.includes(0)) return { entry: { mode, blob, withheld: isSecret ? 'secret' : 'binary' } };
    return { entry: { mode, blob }, object };
  } catch (error) {
    // Another user's file, or one removed since it was listed, must not stop the work.
    if (errorCode(error) !== 'EACCES' && errorCode(error) !== 'ENOENT') throw error;
    return { entry: { mode, blob: hash.update(fingerprint(stats)).digest('hex'), withheld: 'unreadable' } };
  }
}

/** Changes whenever the file does. No program can set the ctime back. */
export function fingerprint({ size, ino, mtimeMs, ctimeMs }: Stats): string {
  return `${size} ${ino} ${mtimeMs} ${ctimeMs}`;
}
