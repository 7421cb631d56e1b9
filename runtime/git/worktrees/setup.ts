import { join } from 'node:path';
import { setupInputs } from '../../../machines/graph/setup-inputs.ts';
import { sha256 } from '../../hash.ts';
import { statOf } from '../paths.ts';
import { readEntry } from '../snapshots/entry.ts';
import { type Tree, takeSnapshot } from '../snapshots/take.ts';
import { differences } from '../snapshots/trees.ts';
import { identityOf } from '../writes/journal.ts';
import { addedFolders } from './folders.ts';
import { listIgnored } from './ignored-files.ts';
import type { Slot } from './slot.ts';

export async function beginSetup(slot: Slot, tree: Tree, command: string): Promise<boolean> {
  const { key, made = [] } = slot.state().setup ?? {};
  if (made.every(([path]) => statOf(join(slot.folder, path))) && key === (await keyOf(tree, command))) return false;
  // The key goes, since a run that fails may leave the folder half prepared.
  const earlier = new Map(made);
  const others = (await addedFiles(slot, tree)).filter(([path, identity]) => earlier.get(path) !== identity);
  slot.update({ setup: { made, others } });
  return true;
}

export async function endSetup(slot: Slot, tree: Tree, command: string): Promise<void> {
  const { setup, copied } = slot.state();
  const [copies, others] = [new Map(copied), new Map(setup?.others)];
  // A folder of dependencies has no identity, and is the command's even if the node has filled it first.
  const made = (await addedFiles(slot, tree)).filter(
    ([path, identity]) => !copies.has(path) && (identity === '' || others.get(path) !== identity),
  );
  slot.update({ setup: { ...setup, key: await keyOf(tree, command), made } });
}

/** What the folder has beyond its base, ignored or not, with each file's identity. */
async function addedFiles(slot: Slot, tree: Tree): Promise<[string, string][]> {
  const changed = await differences(slot.store, slot.state().base, await takeSnapshot(tree));
  const paths = [...(await listIgnored(slot)), ...changed.flatMap(({ path, before }) => (before ? [] : path))];
  return [
    ...paths.map((path): [string, string] => [path, identityOf(join(slot.folder, path)) ?? '']),
    ...(await addedFolders(slot)).map((path): [string, string] => [path, 'folder']),
  ];
}

async function keyOf({ folder, listPaths }: Tree, command: string): Promise<string> {
  const parts = [command];
  for (const path of setupInputs(command, await listPaths()).sort()) {
    const stats = statOf(join(folder, path));
    if (stats?.isFile()) parts.push(path, (await readEntry(join(folder, path), stats, 'sha1')).blob);
  }
  return sha256(parts.join('\0'));
}
