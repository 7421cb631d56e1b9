import type { Stats } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../hash.ts';
import { readText } from '../../system/files.ts';
import { type Pausable, pace } from '../pace.ts';
import { type SnapshotStore, save } from './store.ts';

/** A folder's last snapshot, and the fingerprint that each of its files had then. Deleting it only costs time. */
export type KnownFiles = { tree: string | undefined; fingerprints: Map<string, string> };

/** A file this young could change again within one tick of its file system's clock, and keep its fingerprint. */
const SETTLED_MS = 2000;

/** Changes whenever a settled file does. No program can set the ctime back. */
export function fingerprint({ size, ino, mtimeMs, ctimeMs }: Stats): string {
  return `${size} ${ino} ${Math.trunc(mtimeMs)} ${Math.trunc(ctimeMs)}`;
}

export function isSettled({ ctimeMs }: Stats, now: number): boolean {
  return ctimeMs < now - SETTLED_MS;
}

/** The file holds the snapshot's id, then each path and its fingerprint, split by NULs. That is faster than JSON. */
export function* loadKnownFiles(store: SnapshotStore, folder: string): Pausable<KnownFiles> {
  const fields = readText(fileOf(store, folder))?.split('\0') ?? [];
  const fingerprints = new Map<string, string>();
  for (let index = 1; index < fields.length; index += 2) {
    yield;
    fingerprints.set(fields[index] ?? '', fields[index + 1] ?? '');
  }
  return { tree: fields[0] || undefined, fingerprints };
}

export async function saveKnownFiles(
  store: SnapshotStore,
  folder: string,
  { tree = '', fingerprints }: KnownFiles,
): Promise<void> {
  const fields = [tree];
  for (const [path, seen] of fingerprints) fields.push(path, seen);
  await pace();
  save(fileOf(store, folder), fields.join('\0'));
}

function fileOf(store: SnapshotStore, folder: string): string {
  return join(store.dir, 'known', sha256(folder));
}
