import { lstatSync, readdirSync, rmdirSync, type Stats } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { errorCode, ifPresent } from '../errors.ts';

/** Files and folders, absolute or relative to the tree's root, or patterns for relative paths. */
export type Exclusions = readonly (string | RegExp)[];

/** Whether a path relative to `root` is one of `excluded`, or lies under one. */
export function excluder(root: string, excluded: Exclusions): (path: string) => boolean {
  const patterns = excluded.filter((rule) => typeof rule !== 'string');
  const paths = excluded.flatMap((rule) => (typeof rule === 'string' ? relative(root, resolve(root, rule)) : []));
  return (path: string): boolean =>
    paths.some((each) => path.startsWith(each) && (path[each.length] ?? '/') === '/') ||
    patterns.some((pattern) => pattern.test(path));
}

/** The folders above a relative path, outermost first: `a` and `a/b` for `a/b/c`. */
export function foldersAbove(path: string): string[] {
  const folders: string[] = [];
  for (let end = path.indexOf('/'); end !== -1; end = path.indexOf('/', end + 1)) folders.push(path.slice(0, end));
  return folders;
}

/** Whether only folders lie above a path. One that git tracks may have become a link, which could lead out of the tree. */
export function folderChecker(root: string): (path: string) => boolean {
  const answers = new Map([['.', true]]);
  const isInFolders = (path: string): boolean => {
    const parent = dirname(path);
    const answer = answers.get(parent) ?? (isInFolders(parent) && statOf(join(root, parent))?.isDirectory() === true);
    answers.set(parent, answer);
    return answer;
  };
  return isInFolders;
}

/** Does not follow a link. */
export function statOf(path: string): Stats | undefined {
  return ifPresent(() => lstatSync(path, { throwIfNoEntry: false }));
}

/** Whether two paths name one file. */
export function isOneFile(root: string, a: string, b: string): boolean {
  const inode = statOf(join(root, a))?.ino;
  return inode !== undefined && inode === statOf(join(root, b))?.ino;
}

export function isFileOrLink(stats: Stats | undefined): stats is Stats {
  return stats !== undefined && (stats.isFile() || stats.isSymbolicLink());
}

/** Everything under `start`, relative to `root`. It does not enter the folders that `skips` names, or cannot be read. */
export function* walk(
  root: string,
  start: string,
  skips: (path: string) => boolean = () => false,
): Generator<{ path: string; isFolder: boolean }> {
  const folders = [start];
  for (const folder of folders) {
    for (const entry of unlessDenied(() => readdirSync(join(root, folder), { withFileTypes: true })) ?? []) {
      const path = folder === '' ? entry.name : `${folder}/${entry.name}`;
      if (skips(path)) continue;
      if (entry.isDirectory()) folders.push(path);
      yield { path, isFolder: entry.isDirectory() };
    }
  }
}

/** The file at `path`, or the files in the folder there. */
export function* filesAt(root: string, path: string, skips?: (path: string) => boolean): Generator<string> {
  if (isFileOrLink(statOf(join(root, path)))) yield path;
  else for (const found of walk(root, path, skips)) if (!found.isFolder) yield found.path;
}

/** Removes the folders above `path` that are empty, as git does when it deletes a file. */
export function removeEmptyFolders(root: string, path: string): void {
  try {
    for (let folder = dirname(path); folder !== '.'; folder = dirname(folder)) rmdirSync(join(root, folder));
  } catch {
    // The first folder that holds anything ends the climb.
  }
}

/** Undefined for another user's file, or one removed since it was listed. Neither may stop the work. */
export function unlessDenied<T>(read: () => T): T | undefined {
  try {
    return ifPresent(read);
  } catch (error) {
    if (errorCode(error) === 'EACCES' || errorCode(error) === 'EPERM') return undefined;
    throw error;
  }
}
