import { chmodSync, mkdirSync, readdirSync, rmdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as z from 'zod';
import { ifPossible } from '../../errors.ts';
import { isDependencyFolder } from '../generated.ts';
import { isAmong } from '../ignored.ts';
import { foldersAbove, statOf, unlessDenied, walk } from '../paths.ts';
import { type GitOptions, git, ignoredPaths, splitAtNul } from '../repository.ts';
import type { Tree } from '../snapshots/take.ts';
import { identityOf } from '../writes/journal.ts';
import type { Slot } from './slot.ts';

// A snapshot holds only files. This carries over what it lacks: folders with no file, and the mode of a new folder.

export const Folders = z.array(z.object({ path: z.string(), mode: z.int() }));
export type Folders = z.infer<typeof Folders>;

/** Gives a node's folder those that the project has and no snapshot holds, such as an empty `logs`. */
export async function mirrorFolders(slot: Slot, { folder, isExcluded }: Tree): Promise<void> {
  const ignored = await ignoredPaths(folder);
  const isEmpty = (path: string): boolean => unlessDenied(() => readdirSync(join(folder, path)))?.length === 0;
  const paths = [...(await untrackedFolders(folder, isExcluded)), ...ignored.filter(isEmpty)];
  makeFolders(slot.folder, foldersToMake(folder, slot.folder, paths));
  slot.update({ folders: paths });
}

/** The folders that hold no file of the base, outermost first. */
export function addedFolders({ folder, meta }: Slot): Promise<string[]> {
  return untrackedFolders(folder, (path) => path === '.lmas', { env: { GIT_INDEX_FILE: join(meta, 'index') } });
}

/** Those of `addedFolders` that neither the project nor `setup` has put there. */
export async function ownFolders(slot: Slot): Promise<string[]> {
  const { folders, setup } = slot.state();
  const given = new Set([...folders, ...(setup?.made ?? []).map(([path]) => path)]);
  return (await addedFolders(slot)).filter((path) => !given.has(path));
}

/** Removes the empty folders that the last node left, which could pass the next one's gate. */
export async function clearFolders(slot: Slot): Promise<void> {
  slot.update({ folders: [] });
  for (const path of (await ownFolders(slot)).reverse()) ifPossible(() => rmdirSync(join(slot.folder, path)));
}

/** Those of `paths` that are folders in `root`. */
export function withModes(root: string, paths: Iterable<string>): Folders {
  return [...new Set(paths)].flatMap((path) => {
    const stats = statOf(join(root, path));
    return stats?.isDirectory() ? { path, mode: stats.mode & 0o777 } : [];
  });
}

/** Those of `paths` that are folders in `from`, and not yet in `to`. */
export function foldersToMake(from: string, to: string, paths: string[]): Folders {
  return withModes(from, paths).filter(({ path }) => !statOf(join(to, path))?.isDirectory());
}

/** Passes over a folder that a file or a link is in the way of. Safe to repeat. */
export function makeFolders(root: string, folders: Folders): void {
  for (const { path, mode } of folders) {
    if ([...foldersAbove(path), path].some((each) => identityOf(join(root, each)))) continue;
    const folder = join(root, path);
    mkdirSync(folder, { recursive: true });
    // A shared project's folders inherit the setgid bit, and the owner must still be able to fill them.
    chmodSync(folder, ((statOf(folder)?.mode ?? 0) & 0o7000) | mode | 0o700);
  }
}

async function untrackedFolders(root: string, isExcluded: Tree['isExcluded'], options?: GitOptions): Promise<string[]> {
  const listed = await git(root, ['ls-files', '-z', '--others', '--directory', '--exclude-standard'], options);
  const isNoWork = (path: string): boolean => isExcluded(path) || isDependencyFolder(path) || basename(path) === '.git';
  const tops = splitAtNul(listed)
    .flatMap((path) => (path.endsWith('/') ? path.slice(0, -1) : []))
    .filter((path) => !isNoWork(path));
  if (tops.length === 0) return [];
  const isIgnored = isAmong(await ignoredPaths(root));
  const inside = (top: string): string[] =>
    [...walk(root, top, (path) => isNoWork(path) || isIgnored(path))].flatMap(({ path, isFolder }) =>
      isFolder ? path : [],
    );
  return tops.flatMap((top) => [top, ...inside(top)]);
}
