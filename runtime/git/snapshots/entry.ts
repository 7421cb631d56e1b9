import { createHash } from 'node:crypto';
import { closeSync, openSync, readFileSync, readlinkSync, readSync, type Stats } from 'node:fs';
import * as z from 'zod';
import { Withheld } from '../../../machines/node/concerns/concern.ts';
import { isSecretFile } from '../../secrets.ts';
import { pace } from '../pace.ts';
import { unlessDenied } from '../paths.ts';

/**
 * One file of a snapshot. `mode` is git's. `blob` is git's id for the bytes on disk, with no filter applied; for a large
 * file it is the hash of the bytes alone. Snapshot ids depend on all this, and reviews have recorded them.
 */
export const Entry = z.object({ mode: z.string(), blob: z.string(), withheld: Withheld.optional() });
export type Entry = z.infer<typeof Entry>;

export const LINK_MODE = '120000';
export const EXECUTABLE_MODE = '100755';
export const FILE_MODE = '100644';
export const LARGE_BYTES = 1024 * 1024;

const chunk = Buffer.allocUnsafeSlow(LARGE_BYTES);

export function isSame(a: Entry | undefined, b: Entry | undefined): boolean {
  return a?.blob === b?.blob && a?.mode === b?.mode;
}

export function entryOf(path: string, mode: string, content: Buffer, algorithm: string): Entry {
  const isLarge = content.length > LARGE_BYTES;
  const header = isLarge ? '' : `blob ${content.length}\0`;
  const blob = createHash(algorithm).update(header).update(content).digest('hex');
  const withheld = isSecretFile(path) ? 'secret' : isLarge ? 'large' : content.includes(0) ? 'binary' : undefined;
  return { mode, blob, withheld };
}

export function modeOf(stats: Stats): string {
  return stats.isSymbolicLink() ? LINK_MODE : stats.mode & 0o100 ? EXECUTABLE_MODE : FILE_MODE;
}

export async function readEntry(file: string, stats: Stats, algorithm: string): Promise<Entry> {
  const mode = modeOf(stats);
  if (stats.size > LARGE_BYTES) {
    const blob = await hashLargeFile(file, algorithm);
    if (blob) return { mode, blob, withheld: isSecretFile(file) ? 'secret' : 'large' };
  } else {
    const content = unlessDenied(() => (stats.isFile() ? readIntoChunk(file) : readFileOrLink(file, stats)));
    if (content) return entryOf(file, mode, content, algorithm);
  }
  const seen = `${stats.size} ${stats.ino} ${stats.mtimeMs} ${stats.ctimeMs}`;
  return { mode, blob: createHash(algorithm).update(seen).digest('hex'), withheld: 'unreadable' };
}

export function readFileOrLink(file: string, stats: Stats): Buffer {
  return stats.isSymbolicLink() ? readlinkSync(file, 'buffer') : readFileSync(file);
}

/** Valid until the next call. A buffer for each of many small files would cost more than reading them. */
function readIntoChunk(file: string): Buffer {
  const fd = openSync(file, 'r');
  try {
    return chunk.subarray(0, readSync(fd, chunk));
  } finally {
    closeSync(fd);
  }
}

async function hashLargeFile(file: string, algorithm: string): Promise<string | undefined> {
  const fd = unlessDenied(() => openSync(file, 'r'));
  if (fd === undefined) return undefined;
  try {
    const hash = createHash(algorithm);
    for (let size = readSync(fd, chunk); size > 0; size = readSync(fd, chunk)) {
      hash.update(chunk.subarray(0, size));
      await pace();
    }
    return hash.digest('hex');
  } finally {
    closeSync(fd);
  }
}
