import { lstatSync, mkdirSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import * as z from 'zod';
import { ifPresent, parseJson, readText, writePrivate } from '../files.ts';
import { fingerprint, readEntry } from './file-entry.ts';
import { listFiles } from './listing.ts';
import { git, isRepository } from './repository.ts';
import { FileEntry, type Folder, saveBlob, saveFolder } from './store.ts';

export type WorkTree = {
  /** The git top level, or any folder outside git. */
  root: string;
  /** A private folder for the snapshots, such as `snapshots/` beside a log. Made on first use. */
  store: string;
  /** Files and folders that are no part of the tree, absolute or relative to `root`. */
  exclude?: readonly string[];
};

/** A file this young could change again within one tick of its file system's clock, so its hash is not reused. */
const SETTLED_MS = 2000;

const KnownFiles = z.array(z.tuple([z.string(), z.object({ fingerprint: z.string(), entry: FileEntry })]));

type Nest = Map<string, Nest | FileEntry>;

/**
 * A SHA-256 of every file that git does not ignore, tracked or not. It depends on content and mode alone, not on what
 * is staged or committed. Only files that changed since the last snapshot are read, and only text that the
 * repository lacks is copied. The repository's index and objects are never written. `standIns` replace the files at their paths.
 */
export async function takeSnapshot(
  { root, store, exclude = [] }: WorkTree,
  standIns: ReadonlyMap<string, FileEntry | undefined> = new Map(),
): Promise<string> {
  const settledBefore = Date.now() - SETTLED_MS;
  const isExcluded = excluder(root, [store, ...exclude]);
  const inGit = isRepository(root);
  const [listing, algorithm] = await Promise.all([
    listFiles(root),
    inGit ? git(root, ['rev-parse', '--show-object-format']) : 'sha1',
  ]);
  const cache = join(store, 'known-files.json');
  const known = new Map(parseJson(KnownFiles, readText(cache)));
  let hasLearned = false;
  const top: Nest = new Map();

  for (const [path, staged] of listing) {
    const stats = isExcluded(path) || standIns.has(path) ? undefined : ifPresent(() => lstatSync(join(root, path)));
    if (!stats?.isFile() && !stats?.isSymbolicLink()) continue;
    const last = known.get(path);
    if (last?.fingerprint === fingerprint(stats)) {
      place(top, path, last.entry);
      continue;
    }
    const { entry, object } = await readEntry(join(root, path), stats, algorithm);
    if (object && inGit && entry.blob !== staged) saveBlob(store, entry.blob, object);
    place(top, path, entry);
    if (stats.ctimeMs > settledBefore) continue;
    known.set(path, { fingerprint: fingerprint(stats), entry });
    hasLearned = true;
  }

  for (const [path, entry] of standIns) if (entry && !isExcluded(path)) place(top, path, entry);

  mkdirSync(store, { recursive: true, mode: 0o700 });
  if (hasLearned) writePrivate(cache, JSON.stringify([...known]));
  return saveNest(store, top);
}

/** Whether a path relative to `root` is one of `excluded`, or lies under one. */
export function excluder(root: string, excluded: readonly string[]): (path: string) => boolean {
  const prefixes = excluded.map((path) => `${relative(root, resolve(root, path))}/`);
  return (path: string): boolean => prefixes.some((prefix) => `${path}/`.startsWith(prefix));
}

function place(top: Nest, path: string, entry: FileEntry): void {
  const names = path.split('/');
  let nest = top;
  for (const name of names.slice(0, -1)) {
    const child = nest.get(name);
    const next: Nest = child instanceof Map ? child : new Map();
    nest.set(name, next);
    nest = next;
  }
  nest.set(names.at(-1) ?? '', entry);
}

function saveNest(store: string, nest: Nest): string {
  const folder: Folder = [...nest]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, child]) => [name, child instanceof Map ? saveNest(store, child) : child]);
  return saveFolder(store, folder);
}
