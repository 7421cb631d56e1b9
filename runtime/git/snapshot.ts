import { lstatSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { ifPresent } from '../errors.ts';
import { readEntry } from './file-entry.ts';
import { KnownFiles } from './known-files.ts';
import { listFiles } from './listing.ts';
import { git, isRepository } from './repository.ts';
import { type FileEntry, type Folder, saveBlob, saveFolder } from './store.ts';

export type WorkTree = {
  /** The git top level, or any folder outside git. */
  root: string;
  /** A private folder for the snapshots, such as `snapshots/` beside a log. Made on first use. */
  store: string;
  /** Files and folders that are no part of the tree, absolute or relative to `root`, or patterns for relative paths. */
  exclude?: readonly (string | RegExp)[];
};

type FolderTree = Map<string, FolderTree | FileEntry>;

/**
 * A SHA-256 of every file that git does not ignore, tracked or not. It depends on content and mode alone, not on what
 * is staged or committed. Only files that changed since the last snapshot are read, and only text that the
 * repository lacks is copied. The repository's index and objects are never written. `overrides` replace the files at their paths.
 */
export async function takeSnapshot(
  { root, store, exclude = [] }: WorkTree,
  overrides: ReadonlyMap<string, FileEntry | undefined> = new Map(),
): Promise<string> {
  const isExcluded = excluder(root, [store, ...exclude]);
  const known = new KnownFiles(store);
  const inGit = isRepository(root);
  let algorithm = inGit ? undefined : 'sha1';
  const top: FolderTree = new Map();

  for (const path of await listFiles(root)) {
    const file = `${root}/${path}`;
    const stats = isExcluded(path) || overrides.has(path) ? undefined : ifPresent(() => lstatSync(file));
    if (!stats?.isFile() && !stats?.isSymbolicLink()) continue;
    let entry = known.recall(path, stats);
    if (!entry) {
      algorithm ??= await git(root, ['rev-parse', '--show-object-format']);
      const read = await readEntry(file, stats, algorithm);
      entry = read.entry;
      if (read.object && inGit) saveBlob(store, entry.blob, read.object);
      known.learn(path, stats, entry);
    }
    place(top, path, entry);
  }
  for (const [path, entry] of overrides) if (entry && !isExcluded(path)) place(top, path, entry);

  const hash = saveFolderTree(store, top);
  known.save();
  return hash;
}

/** Whether a path relative to `root` is one of `excluded`, or lies under one. */
export function excluder(root: string, excluded: readonly (string | RegExp)[]): (path: string) => boolean {
  const rules = excluded.map((rule) => (typeof rule === 'string' ? `${relative(root, resolve(root, rule))}/` : rule));
  return (path: string): boolean =>
    rules.some((rule) => (typeof rule === 'string' ? `${path}/`.startsWith(rule) : rule.test(path)));
}

function place(top: FolderTree, path: string, entry: FileEntry): void {
  const names = path.split('/');
  let nest = top;
  for (const name of names.slice(0, -1)) {
    const child = nest.get(name);
    const next: FolderTree = child instanceof Map ? child : new Map();
    nest.set(name, next);
    nest = next;
  }
  nest.set(names.at(-1) ?? '', entry);
}

function saveFolderTree(store: string, nest: FolderTree): string {
  const folder: Folder = [...nest]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, child]) => [name, child instanceof Map ? saveFolderTree(store, child) : child]);
  return saveFolder(store, folder);
}
