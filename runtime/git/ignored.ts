import { existsSync, renameSync, rmSync, type Stats } from 'node:fs';
import { basename, join } from 'node:path';
import * as z from 'zod';
import { isGenerated } from '../../machines/node/concerns/generated.ts';
import { errorCode } from '../errors.ts';
import { isSecretFile } from '../secrets.ts';
import { readFrom } from '../system/files.ts';
import { fairOrder } from './fair-order.ts';
import { pace } from './pace.ts';
import { filesAt, foldersAbove, isFileOrLink, statOf, unlessDenied } from './paths.ts';
import { ignoredPaths } from './repository.ts';
import { entryOf, LARGE_BYTES, modeOf, readFileOrLink } from './snapshots/entry.ts';
import { COPY_BUDGET, diskSize, keepBytes, tryLink } from './snapshots/keep.ts';
import { fileNameFor, load, type SnapshotStore, saveRecord } from './snapshots/store.ts';
import type { Tree } from './snapshots/take.ts';
import { type Edits, withEdits } from './snapshots/trees.ts';
import { copyFileOrLink } from './writes/write.ts';

/** `paths` are the files and folders that git ignored, and `files` those of their files that were kept. */
const Kept = z.object({
  paths: z.array(z.string()),
  files: z.array(z.string()),
  /** Those of `files` that may hold the user's own settings, such as `.env`. Every version of them is kept. */
  settings: z.array(z.string()).default([]),
});

const LARGEST_SETTINGS = 64 * 1024;
const MOST_SETTINGS = 200;

/** An ignored folder may be a data set of millions of files. */
const MOST_FILES_PER_FOLDER = 20_000;

/** The first bytes of ELF and Mach-O files. */
const PROGRAM_STARTS = ['7f454c46', 'cffaedfe', 'cafebabe'];

/** Ignored files may be huge, so they are kept by name and not by hash. A later call refreshes those that changed. */
export async function keepIgnored(tree: Tree): Promise<void> {
  const { store, folder } = tree;
  const paths = (await ignoredPaths(folder)).filter((path) => !tree.isExcluded(path));
  const files = await userFilesIn(tree, paths);
  store.folder('ignored');
  let copied = 0;
  for (const { path, size, stats } of await fairOrder(files, COPY_BUDGET)) {
    await pace();
    const [source, target] = [join(folder, path), keptIgnoredFile(store, path)];
    const kept = statOf(target);
    copied += size;
    if (kept && (kept.ino === stats.ino || kept.mtimeMs > stats.ctimeMs)) continue;
    const temporary = `${target}.new`;
    rmSync(temporary, { force: true });
    const isKept =
      copied <= COPY_BUDGET || stats.isSymbolicLink() ? await tryCopy(source, temporary) : tryLink(source, temporary);
    if (isKept) renameSync(temporary, target);
  }
  const small = files.filter(({ size }) => size <= LARGEST_SETTINGS).map(({ path }) => path);
  const alone = new Set(paths);
  const settings = [...small.filter(isSecretFile), ...small.filter((path) => alone.has(path))];
  // A file that a node has removed stays listed, or resuming the loop would make it forget the loss.
  const earlier = load(Kept, recordOf(store));
  saveRecord(recordOf(store), {
    paths,
    files: [...new Set([...(earlier?.files ?? []), ...files.map(({ path }) => path)])],
    settings: [...new Set([...(earlier?.settings ?? []), ...settings])].slice(0, MOST_SETTINGS),
  });
}

export async function snapshotIgnored({ store, folder }: Tree): Promise<string> {
  const edits: Edits = new Map();
  for (const path of load(Kept, recordOf(store))?.settings ?? []) {
    const file = join(folder, path);
    const stats = unlessDenied(() => statOf(file));
    if (!stats?.isFile() || stats.size > LARGE_BYTES) continue;
    const content = unlessDenied(() => readFileOrLink(file, stats));
    if (!content) continue;
    const entry = entryOf(path, modeOf(stats), content, await store.algorithm());
    if (!existsSync(join(store.dir, 'copies', entry.blob))) keepBytes(store, entry, content);
    edits.set(path, entry);
  }
  return withEdits(store, undefined, edits);
}

export async function missingIgnored({ store, folder }: Tree): Promise<string[]> {
  const missing: string[] = [];
  for (const path of load(Kept, recordOf(store))?.files ?? []) {
    await pace();
    if (!unlessDenied(() => statOf(join(folder, path)))) missing.push(path);
  }
  return missing.sort();
}

/** Whether git ignored a path when `keepIgnored` last ran. */
export function wasIgnored(store: SnapshotStore): (path: string) => boolean {
  return isAmong(load(Kept, recordOf(store))?.paths ?? []);
}

/** Whether a path is one of `paths`, or lies under one. */
export function isAmong(paths: string[]): (path: string) => boolean {
  const known = new Set(paths);
  return (path: string): boolean => known.has(path) || foldersAbove(path).some((folder) => known.has(folder));
}

export function keptIgnoredFile(store: SnapshotStore, path: string): string {
  return join(store.dir, 'ignored', fileNameFor(path));
}

async function userFilesIn(
  { folder, isExcluded }: Tree,
  paths: string[],
): Promise<{ path: string; size: number; stats: Stats }[]> {
  const skips = (path: string): boolean =>
    isGenerated(path) || isGenerated(`${path}/`) || isExcluded(path) || basename(path) === '.git';
  const files = [];
  for (const start of paths.filter((path) => !skips(path))) {
    const limit = files.length + MOST_FILES_PER_FOLDER;
    for (const path of filesAt(folder, start, skips)) {
      await pace();
      const stats = unlessDenied(() => statOf(join(folder, path)));
      if (!isFileOrLink(stats) || isCompiled(join(folder, path), stats)) continue;
      if (files.push({ path, size: diskSize(stats), stats }) >= limit) break;
    }
  }
  return files;
}

/** A program or an object's list of headers is build output in any folder, so `make clean` loses no work. */
function isCompiled(file: string, stats: Stats): boolean {
  if (file.endsWith('.d') && existsSync(file.replace(/d$/, 'o'))) return true;
  if (!stats.isFile() || !(stats.mode & 0o100)) return false;
  return PROGRAM_STARTS.includes(unlessDenied(() => readFrom(file, 0, 4))?.toString('hex') ?? '');
}

async function tryCopy(source: string, target: string): Promise<boolean> {
  try {
    await copyFileOrLink(source, target);
    return true;
  } catch (error) {
    if (errorCode(error) === 'ENOENT' || errorCode(error) === 'EACCES') return false;
    throw error;
  }
}

function recordOf(store: SnapshotStore): string {
  return join(store.dir, 'ignored.json');
}
