import { join } from 'node:path';
import { listFiles } from '../listing.ts';
import { statOf } from '../paths.ts';
import { git, gitBytes, headCommit, isRepository, splitAtNul, uncommittedPaths } from '../repository.ts';
import { entryOf, LINK_MODE } from './entry.ts';
import { keepBytes } from './keep.ts';
import type { SnapshotStore } from './store.ts';
import { type Tree, takeSnapshot } from './take.ts';
import { type Edits, withEdits } from './trees.ts';

export async function snapshotAsCommitted(tree: Tree): Promise<string> {
  const edits = await committedVersions(tree.store, tree.folder, await headCommit(tree.folder));
  for (const path of edits.keys()) if (tree.isExcluded(path)) edits.delete(path);
  return withEdits(tree.store, await takeSnapshot(tree), edits);
}

/** What a checkout of `commit` has at each path where the repository's files differ from it. */
async function committedVersions(store: SnapshotStore, root: string, commit: string | undefined): Promise<Edits> {
  if (commit === undefined) return new Map([...(await listFiles(root))].map((path) => [path, undefined]));
  const [uncommitted, changed, listing] = await Promise.all([
    uncommittedPaths(root),
    git(root, ['diff-index', '-z', '--cached', '--name-only', '--no-renames', '--ignore-submodules=none', commit]),
    git(root, ['ls-tree', '-r', '-z', commit]),
  ]);
  const differing = [...uncommitted, ...splitAtNul(changed)].map((path) => path.replace(/\/$/, ''));
  const edits: Edits = new Map(differing.map((path) => [path, undefined]));
  const submodules = new Map<string, string>();
  for (const line of splitAtNul(listing)) {
    const [, mode = '', type, blob = '', path = ''] = /^(\d+) (\w+) (\w+)\t(.*)$/s.exec(line) ?? [];
    if (!edits.has(path)) continue;
    if (type !== 'blob') {
      submodules.set(path, blob);
      continue;
    }
    const form = mode === LINK_MODE ? ['blob'] : ['--filters', `--path=${path}`];
    const content = await gitBytes(root, ['cat-file', ...form, blob]);
    const entry = entryOf(path, mode, content, await store.algorithm());
    if (!entry.withheld) keepBytes(store, entry, content);
    edits.set(path, entry);
  }
  for (const folder of new Set(differing)) {
    const nested = join(root, folder);
    if (!statOf(nested)?.isDirectory() || !isRepository(nested)) continue;
    for (const [path, entry] of await committedVersions(store, nested, submodules.get(folder))) {
      edits.set(join(folder, path), entry);
    }
  }
  return edits;
}
