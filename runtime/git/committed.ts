import { join } from 'node:path';
import { isSecretFile } from '../secrets.ts';
import { listFiles } from './listing.ts';
import { git, headCommit, isRepository, objectsOf, splitAtNul, uncommittedPaths } from './repository.ts';
import { takeSnapshot, type WorkTree } from './snapshot.ts';
import { borrowObjects, type FileEntry } from './store.ts';

type StandIn = [path: string, entry: FileEntry | undefined];

/** The snapshot that the tree would have without its uncommitted work, that in submodules included. */
export async function snapshotAsCommitted(tree: WorkTree): Promise<string> {
  return takeSnapshot(tree, new Map(await overrides(tree.store, tree.root, await headCommit(tree.root))));
}

/** What `commit` has at each path where the repository's files differ from it. */
async function overrides(store: string, root: string, commit: string | undefined): Promise<StandIn[]> {
  if (commit === undefined) return [...(await listFiles(root)).keys()].map((path) => [path, undefined]);
  const [uncommitted, numstat, listing] = await Promise.all([
    uncommittedPaths(root),
    git(root, ['diff-index', '-z', '--numstat', '--no-renames', '--ignore-submodules=none', commit]),
    git(root, ['ls-tree', '-r', '-z', commit]),
  ]);
  const counts = splitAtNul(numstat).map((line) => /^(\S+)\t\S+\t(.*)$/s.exec(line) ?? []);
  const binary = new Set(counts.filter(([, added]) => added === '-').map(([, , path]) => path));
  const differing = [...uncommitted, ...counts.map(([, , path = '']) => path)];
  const found = new Map<string, FileEntry | undefined>(differing.map((path) => [path, undefined]));
  const submodules = new Map<string, string>();
  for (const line of splitAtNul(listing)) {
    const [, mode = '', type, blob = '', path = ''] = /^(\d+) (\w+) (\w+)\t(.*)$/s.exec(line) ?? [];
    if (!found.has(path)) continue;
    const withheld = isSecretFile(path) ? 'secret' : binary.has(path) ? 'binary' : undefined;
    if (type === 'blob') found.set(path, { mode, blob, withheld });
    else submodules.set(path, blob);
  }
  for (const folder of new Set(differing)) {
    const nested = join(root, folder);
    if (!isRepository(nested)) continue;
    borrowObjects(store, await objectsOf(nested));
    for (const [path, entry] of await overrides(store, nested, submodules.get(folder)))
      found.set(join(folder, path), entry);
  }
  return [...found];
}
