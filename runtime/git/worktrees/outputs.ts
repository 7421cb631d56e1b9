import { join, relative, resolve } from 'node:path';
import { buildFolderOf, INSTALL_FOLDERS, isByProduct } from '../../../machines/node/concerns/generated.ts';
import type { Outputs } from '../../ports/workspace.ts';
import { isAmong } from '../ignored.ts';
import { filesAt, foldersAbove, isFileOrLink, statOf } from '../paths.ts';
import { ignoredPaths } from '../repository.ts';
import { type Entry, isSame, readEntry } from '../snapshots/entry.ts';
import { THEIR_SUFFIX } from '../snapshots/merge.ts';
import { identityOf } from '../writes/journal.ts';
import { copyFileOrLink } from '../writes/write.ts';
import { copyFile, isOwnFile, noteCopied, ownIgnored } from './ignored-files.ts';
import type { Slot } from './slot.ts';

// The ignored files that land with a node's work. No snapshot holds them, so they are told apart by identity.

const MOST_NAMED = 20;

/** Such a file loads those beside it, so it is of no use without the rest of its build. */
const LOADS_OTHERS = /\.([cm]?js|html)$/;

/** `files` land, because of the `paths` that the gate names. The node's other ignored files lie in `left`. */
export type Selection = { files: string[]; paths: string[]; left: string[] };

export async function selectOutputs(slot: Slot, { outputs, mentioned = [] }: Outputs): Promise<Selection> {
  const { folder, store } = slot;
  const ignored = await ignoredPaths(folder);
  const [isIgnored, isOwn] = [isAmong(ignored), isOwnFile(slot)];
  const isNewFile = (path: string): boolean =>
    isFileOrLink(statOf(join(folder, path))) &&
    isOwn(path) &&
    (buildFolderOf(path) !== undefined || !statOf(join(store.root, path))) &&
    !path.split('/').some((name) => INSTALL_FOLDERS.includes(name));
  const copied = new Set(slot.state().copied.map(([path]) => path));
  const isOutput = (path: string): boolean =>
    isIgnored(path) && isFileOrLink(statOf(join(folder, path))) && (!copied.has(path) || isOwn(path));
  const withItsBuild = (path: string): string => {
    const build = buildFolderOf(path)?.slice(0, -1);
    return build && isIgnored(build) && LOADS_OTHERS.test(path) ? build : path;
  };
  const found = [...inside(folder, outputs), ...inside(folder, mentioned).filter(isNewFile)]
    .map(withItsBuild)
    .map((path) => ({ path, files: [...filesAt(folder, path)].filter(isOutput) }))
    .filter(({ files }) => files.length > 0);
  const files = new Set(found.flatMap((each) => each.files));
  const others = (await ownIgnored(slot)).filter((path) => !files.has(path) && !isByProduct(path));
  const holders = new Set(others.flatMap((path) => [...foldersAbove(path), path]));
  return {
    files: [...files],
    paths: [...new Set(found.map(({ path }) => path))],
    left: (others.length > MOST_NAMED ? ignored.filter((path) => holders.has(path)) : others).slice(0, MOST_NAMED),
  };
}

/**
 * A message for each output that would replace what the node has not seen. As for a binary file, its folder then gets the
 * project's version, with its own beside it. Two builds cannot be combined, so there the later one stands.
 */
export async function markClashes(slot: Slot, files: string[], { since = Infinity }: Outputs): Promise<string[]> {
  const { folder, store } = slot;
  const copied = new Map(slot.state().copied);
  for (const path of files.filter((file) => buildFolderOf(file) === undefined)) {
    const [theirs, own] = [join(store.root, path), join(folder, path)];
    const stats = statOf(theirs);
    const source = copied.get(path)?.split(',')[0];
    if (!isFileOrLink(stats) || (source ? source === identityOf(theirs) : stats.mtimeMs <= since)) continue;
    if (statOf(own + THEIR_SUFFIX) || (await areSame(slot, path))) continue;
    await copyFileOrLink(own, own + THEIR_SUFFIX);
    await copyFile(slot, path);
    noteCopied(slot, [path]);
  }
  return [...new Set([...files, ...copied.keys()])]
    .filter((path) => statOf(join(folder, path + THEIR_SUFFIX)))
    .map(
      (path) =>
        `${path} is ignored by git, and someone else has written it too. It now has their version, and yours is ${path}${THEIR_SUFFIX}. Combine the two in ${path}, and delete ${path}${THEIR_SUFFIX}.`,
    );
}

export function inside(folder: string, paths: string[]): string[] {
  return paths.map((path) => relative(folder, resolve(folder, path))).filter((path) => !/^\.\.(\/|$)/.test(path));
}

async function areSame({ store, folder }: Slot, path: string): Promise<boolean> {
  const entryIn = async (root: string): Promise<Entry | undefined> => {
    const stats = statOf(join(root, path));
    return stats && readEntry(join(root, path), stats, await store.algorithm());
  };
  return isSame(await entryIn(store.root), await entryIn(folder));
}
