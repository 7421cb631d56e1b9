import { isSecretFile } from '../secrets.ts';
import { git, headCommit, splitAtNul, uncommittedPaths } from './repository.ts';
import { takeSnapshot, type WorkTree } from './snapshot.ts';
import type { FileEntry } from './store.ts';

/** The snapshot that the tree would have without its uncommitted work. */
export async function snapshotAsCommitted(tree: WorkTree): Promise<string> {
  const [head, uncommitted] = await Promise.all([headCommit(tree.root), uncommittedPaths(tree.root)]);
  const standIns = new Map<string, FileEntry | undefined>(uncommitted.map((path) => [path, undefined]));
  if (head === undefined || standIns.size === 0) return takeSnapshot(tree, standIns);

  const counts = splitAtNul(await git(tree.root, ['diff-index', '-z', '--numstat', '--no-renames', head]));
  const binary = new Set(counts.filter((line) => line.startsWith('-\t-\t')).map((line) => line.slice(4)));
  for (const line of splitAtNul(await git(tree.root, ['ls-tree', '-r', '-z', head]))) {
    const [, mode = '', blob = '', path = ''] = /^(\d+) blob (\w+)\t(.*)$/s.exec(line) ?? [];
    const withheld = isSecretFile(path) ? 'secret' : binary.has(path) ? 'binary' : undefined;
    if (standIns.has(path)) standIns.set(path, { mode, blob, withheld });
  }
  return takeSnapshot(tree, standIns);
}
