import { existingFolder } from '../../system/project.ts';
import { pace, runPaced } from '../pace.ts';
import { folderChecker, isFileOrLink, statOf } from '../paths.ts';
import { readEntry } from './entry.ts';
import { diskSize, type Keeping, keepContents, type ReadFile } from './keep.ts';
import { fingerprint, isSettled, type KnownFiles, loadKnownFiles, saveKnownFiles } from './known-files.ts';
import type { SnapshotStore } from './store.ts';
import { differences, type Edits, editsOf, withEdits } from './trees.ts';

/** A folder that snapshots are taken of. */
export type Tree = {
  store: SnapshotStore;
  folder: string;
  /** The paths that may be files of the snapshot. */
  listPaths(): Promise<Iterable<string>>;
  isExcluded(path: string): boolean;
  keeping: Keeping;
};

/**
 * The id depends on contents and modes alone, not on what is staged or committed. Only the files that were touched since
 * the folder's last snapshot are read. The repository is never written.
 */
export async function takeSnapshot(tree: Tree): Promise<string> {
  const { store, folder } = tree;
  existingFolder(folder);
  const [paths, known] = await Promise.all([tree.listPaths(), runPaced(loadKnownFiles(store, folder))]);
  const { fingerprints, read } = await readTouchedFiles(tree, paths, known);
  const edits: Edits = new Map();
  for (const { path, entry } of read) edits.set(path, entry);
  for (const path of known.fingerprints.keys()) if (!fingerprints.has(path)) edits.set(path, undefined);
  if (known.tree !== undefined && edits.size === 0) return known.tree;

  const id = await withEdits(store, known.tree, edits);
  const changed = known.tree && editsOf(await differences(store, known.tree, id));
  const fresh = changed ? read.filter(({ path }) => changed.has(path)) : read;
  for (const path of await keepContents(store, folder, fresh, tree.keeping)) {
    await pace();
    // Our link has changed the file's ctime. Any other change shows in the rest of the fingerprint.
    const [stats, before] = [statOf(`${folder}/${path}`), fingerprints.get(path)];
    const now = stats ? fingerprint(stats) : '';
    if (before && withoutCtime(now) === withoutCtime(before)) fingerprints.set(path, now);
  }
  await saveKnownFiles(store, folder, { tree: id, fingerprints });
  return id;
}

async function readTouchedFiles(
  { store, folder, isExcluded }: Tree,
  paths: Iterable<string>,
  known: KnownFiles,
): Promise<{ fingerprints: Map<string, string>; read: ReadFile[] }> {
  const [startedAt, isInFolders] = [Date.now(), folderChecker(folder)];
  const fingerprints = new Map<string, string>();
  const read: ReadFile[] = [];
  for (const path of paths) {
    const pause = pace();
    if (pause) await pause;
    const stats = isExcluded(path) || !isInFolders(path) ? undefined : statOf(`${folder}/${path}`);
    if (!isFileOrLink(stats)) continue;
    const seen = fingerprint(stats);
    fingerprints.set(path, isSettled(stats, startedAt) ? seen : '');
    if (known.fingerprints.get(path) === seen) continue;
    const entry = await readEntry(`${folder}/${path}`, stats, await store.algorithm());
    read.push({ path, entry, size: diskSize(stats), seen });
  }
  return { fingerprints, read };
}

function withoutCtime(seen: string): string {
  return seen.slice(0, seen.lastIndexOf(' '));
}
