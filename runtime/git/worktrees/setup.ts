import { join } from 'node:path';
import { sha256 } from '../../hash.ts';
import { isLockfile } from '../generated.ts';
import { statOf } from '../paths.ts';
import { readEntry } from '../snapshots/entry.ts';
import { type Tree, takeSnapshot } from '../snapshots/take.ts';
import { differences } from '../snapshots/trees.ts';
import { identityOf } from '../writes/journal.ts';
import { listIgnored } from './ignored-files.ts';
import type { Slot } from './slot.ts';

/** Not every project has a lockfile. */
const MANIFEST = /(^|\/)(package\.json|pyproject\.toml|requirements[^/]*\.txt|environment\.ya?ml)$/;

export async function needsSetup(slot: Slot, tree: Tree, command: string): Promise<boolean> {
  const { setup } = slot.state();
  if (!setup || setup.made.some(([path]) => !statOf(join(slot.folder, path)))) return true;
  return setup.key !== (await keyOf(tree, command));
}

export async function markSetUp(slot: Slot, tree: Tree, command: string): Promise<void> {
  const { base, copied } = slot.state();
  const changed = await differences(slot.store, base, await takeSnapshot(tree));
  const copies = new Map(copied);
  const paths = [...(await listIgnored(slot)), ...changed.flatMap(({ path, before }) => (before ? [] : path))];
  const made = paths
    .filter((path) => !copies.has(path))
    .map((path): [string, string] => [path, identityOf(join(slot.folder, path)) ?? '']);
  slot.update({ setup: { key: await keyOf(tree, command), made } });
}

async function keyOf({ folder, listPaths }: Tree, command: string): Promise<string> {
  const parts = [command];
  for (const path of [...(await listPaths())].filter((path) => isLockfile(path) || MANIFEST.test(path)).sort()) {
    const stats = statOf(join(folder, path));
    if (stats?.isFile()) parts.push(path, (await readEntry(join(folder, path), stats, 'sha1')).blob);
  }
  return sha256(parts.join('\0'));
}
