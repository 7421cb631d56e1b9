import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { LmasError } from '../../errors.ts';
import { sha256 } from '../../hash.ts';
import { readText } from '../../system/files.ts';
import { type Pausable, runAtOnce, runPaced } from '../pace.ts';
import { Entry, isSame } from './entry.ts';
import { type SnapshotStore, save } from './store.ts';

/** A path that differs between two snapshots. */
export type Difference = { path: string; before: Entry | undefined; after: Entry | undefined };

/** New entries by path. `undefined` removes a file. */
export type Edits = Map<string, Entry | undefined>;

/** A snapshot's id is the hash of its top folder. A string is the hash of a subfolder, so snapshots share folders. */
type Folder = Map<string, string | Entry>;

const Name = z.string().regex(/^(?!\.\.?$)[^/]+$/);
const Row = z.tuple([Name, z.union([z.string(), Entry])]);

/** Only the folders that differ are opened. An undefined snapshot has no files. */
export function differences(store: SnapshotStore, from: string | undefined, to: string): Promise<Difference[]> {
  return runPaced(compare(store, from, to));
}

export function differencesAtOnce(store: SnapshotStore, from: string, to: string): Difference[] {
  return runAtOnce(compare(store, from, to));
}

export async function listPaths(store: SnapshotStore, tree: string): Promise<string[]> {
  return (await differences(store, undefined, tree)).map(({ path }) => path);
}

/** The file at each of `paths`, if there is one. */
export async function entriesAt(store: SnapshotStore, tree: string, paths: string[]): Promise<(Entry | undefined)[]> {
  const opened = new Map<string | undefined, Folder>();
  const entries = [];
  for (const path of paths) {
    let found: string | Entry | undefined = tree;
    for (const name of path.split('/')) {
      const hash = asFolder(found);
      const folder: Folder = opened.get(hash) ?? (await runPaced(loadFolder(store, hash)));
      opened.set(hash, folder);
      found = folder.get(name);
    }
    entries.push(asFile(found));
  }
  return entries;
}

export async function entryAt(store: SnapshotStore, tree: string, path: string): Promise<Entry | undefined> {
  return (await entriesAt(store, tree, [path]))[0];
}

export function editsOf(changed: Difference[]): Edits {
  return new Map(changed.map(({ path, after }) => [path, after]));
}

/** The id of `tree` with those edits. Only the folders that they touch are opened. */
export async function withEdits(store: SnapshotStore, tree: string | undefined, edits: Edits): Promise<string> {
  if (tree !== undefined && edits.size === 0) return tree;
  return runPaced(saveFolder(store, await runPaced(editFolder(store, tree, edits))));
}

function* compare(
  store: SnapshotStore,
  from: string | undefined,
  to: string | undefined,
  prefix = '',
  found: Difference[] = [],
): Pausable<Difference[]> {
  if (from === to) return found;
  const [olds, news] = [yield* loadFolder(store, from), yield* loadFolder(store, to)];
  for (const name of [...new Set([...olds.keys(), ...news.keys()])].sort()) {
    yield;
    const [before, after] = [asFile(olds.get(name)), asFile(news.get(name))];
    if (!isSame(before, after)) found.push({ path: prefix + name, before, after });
    yield* compare(store, asFolder(olds.get(name)), asFolder(news.get(name)), `${prefix}${name}/`, found);
  }
  return found;
}

function* editFolder(store: SnapshotStore, hash: string | undefined, edits: Edits): Pausable<Folder> {
  const folder = yield* loadFolder(store, hash);
  const inside = new Map<string, Edits>();
  for (const [path, entry] of edits) {
    yield;
    const slash = path.indexOf('/');
    if (slash !== -1) {
      const name = path.slice(0, slash);
      inside.set(name, (inside.get(name) ?? new Map()).set(path.slice(slash + 1), entry));
    } else if (entry) folder.set(path, entry);
    else if (asFile(folder.get(path))) folder.delete(path);
  }
  for (const [name, innerEdits] of inside) {
    const inner = yield* editFolder(store, asFolder(folder.get(name)), innerEdits);
    if (inner.size > 0) folder.set(name, yield* saveFolder(store, inner));
    else if (asFolder(folder.get(name))) folder.delete(name);
  }
  return folder;
}

function* saveFolder(store: SnapshotStore, folder: Folder): Pausable<string> {
  const rows: string[] = [];
  for (const name of [...folder.keys()].sort()) {
    yield;
    rows.push(JSON.stringify([name, folder.get(name)]));
  }
  const json = `[${rows.join(',')}]`;
  const hash = sha256(json);
  const file = join(store.dir, 'trees', hash);
  if (!existsSync(file)) save(file, json);
  return hash;
}

function* loadFolder(store: SnapshotStore, hash: string | undefined): Pausable<Folder> {
  const folder: Folder = new Map();
  if (hash === undefined) return folder;
  const json = readText(join(store.dir, 'trees', hash)) ?? readText(join(store.oldDir, 'trees', hash));
  if (json === undefined || sha256(json) !== hash) {
    throw new LmasError(
      `The snapshot ${hash} is missing from ${store.dir}.`,
      'Restore that folder, or start the work anew.',
    );
  }
  yield;
  for (const row of JSON.parse(json)) {
    yield;
    folder.set(...Row.parse(row));
  }
  return folder;
}

function asFile(row: string | Entry | undefined): Entry | undefined {
  return typeof row === 'string' ? undefined : row;
}

function asFolder(row: string | Entry | undefined): string | undefined {
  return typeof row === 'string' ? row : undefined;
}
