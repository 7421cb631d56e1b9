import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Workspace } from '../ports/workspace.ts';
import { currentBranch, headCommit, isRepository, uncommittedPaths } from './repository.ts';
import { readContents } from './snapshots/contents.ts';
import { diffForReview, patchToApply, toChange } from './snapshots/diff.ts';
import { entryOf, FILE_MODE } from './snapshots/entry.ts';
import { keepBytes } from './snapshots/keep.ts';
import { rebase } from './snapshots/merge.ts';
import type { SnapshotStore } from './snapshots/store.ts';
import { type Tree, takeSnapshot } from './snapshots/take.ts';
import {
  type Difference,
  differences,
  type Edits,
  entriesAt,
  entryAt,
  listPaths,
  withEdits,
} from './snapshots/trees.ts';
import { wasTouchedSince } from './touched.ts';
import type { Journals } from './writes/journal.ts';
import { swap, unswap } from './writes/swap.ts';

/** What the project and a worktree have in common. */
export function openWorkspace(tree: Tree, journals: () => Journals): Workspace {
  const { store, folder, isExcluded } = tree;
  const changed = async (from: string, to: string): Promise<Difference[]> =>
    (await differences(store, from, to)).filter(({ path }) => !isExcluded(path));
  return {
    folder,
    status: () => statusOf(tree),
    snapshot: () => takeSnapshot(tree),
    list: (id) => listPaths(store, id),
    read: async (id, path) => (await readAll(store, id, [path]))[0],
    readAll: (id, paths) => readAll(store, id, paths),
    withFiles: (id, files) => withFiles(store, id, files),
    changes: async (from, to) => (await changed(from, to)).map(toChange),
    diff: async (from, to, denied) => diffForReview(store, await changed(from, to), denied),
    patch: async (from, to) => patchToApply(store, await changed(from, to)),
    rebase: (base, from, to) => rebase(store, base, from, to),
    missing: (paths) => paths.filter((path) => !existsSync(resolve(folder, path))),
    wasTouchedSince: (time, paths) => wasTouchedSince(tree, time, paths),
    swap: (id, checks) => swap(store, journals(), id, checks),
    unswap: (id) => unswap(journals(), id),
  };
}

async function statusOf({ folder, isExcluded }: Tree): ReturnType<Workspace['status']> {
  if (!isRepository(folder)) return { uncommitted: [] };
  const [branch, head, paths] = await Promise.all([
    currentBranch(folder),
    headCommit(folder),
    uncommittedPaths(folder),
  ]);
  return { branch, head, uncommitted: paths.filter((path) => !isExcluded(path)) };
}

async function readAll(store: SnapshotStore, tree: string, paths: string[]): Promise<(Buffer | undefined)[]> {
  const entries = await entriesAt(store, tree, paths);
  return readContents(
    store,
    paths.map((path, index) => ({ path, entry: entries[index] })),
  );
}

async function withFiles(store: SnapshotStore, tree: string, files: Map<string, string | undefined>): Promise<string> {
  const edits: Edits = new Map();
  for (const [path, text] of files) {
    edits.set(path, undefined);
    if (text === undefined) continue;
    const [content, mode] = [Buffer.from(text), (await entryAt(store, tree, path))?.mode ?? FILE_MODE];
    const entry = entryOf(path, mode, content, await store.algorithm());
    keepBytes(store, entry, content);
    edits.set(path, entry);
  }
  return withEdits(store, tree, edits);
}
