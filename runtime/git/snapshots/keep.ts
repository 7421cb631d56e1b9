import { constants, existsSync, linkSync, readlinkSync, renameSync, rmSync, type Stats } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import { nanoid } from 'nanoid';
import { errorCode } from '../../errors.ts';
import { readText } from '../../system/files.ts';
import { fairOrder } from '../fair-order.ts';
import { pace } from '../pace.ts';
import { statOf } from '../paths.ts';
import { runGit, splitAtNul } from '../repository.ts';
import { type Entry, LARGE_BYTES, LINK_MODE } from './entry.ts';
import { fingerprint } from './known-files.ts';
import { type SnapshotStore, save } from './store.ts';

/** A file that a snapshot has just read. `size` is the disk space that a copy takes, and `seen` its fingerprint. */
export type ReadFile = { path: string; entry: Entry; size: number; seen: string };

/** `copy` has no limit. `budget` makes hard links of what is over the budget, and `text` keeps no withheld file too. */
export type Keeping = 'copy' | 'budget' | 'text';

/** The disk space that one snapshot's copies may take. */
export const COPY_BUDGET = 16 * 1024 * 1024;
/** Once a store's copies take this much, large files are only linked. Otherwise a growing log file would fill the disk. */
const TOTAL_BUDGET = 512 * 1024 * 1024;
const BLOCK_BYTES = 4096;

/** Keeps the contents that the project's last commit does not have. Returns the paths that it hard-linked. */
export async function keepContents(
  store: SnapshotStore,
  folder: string,
  files: ReadFile[],
  keeping: Keeping,
): Promise<string[]> {
  const wanted = await notYetKept(store, files, keeping);
  if (wanted.length === 0) return [];
  const [copies, links, totalFile] = [store.folder('copies'), store.folder('links'), join(store.dir, 'copied-bytes')];
  const total = Number(readText(totalFile) ?? 0);
  const linked: string[] = [];
  let copied = 0;
  for (const { path, size, entry, seen } of await fairOrder(wanted, COPY_BUDGET)) {
    await pace();
    const [source, { blob }] = [`${folder}/${path}`, entry];
    const fits = copied + size <= COPY_BUDGET && (size <= LARGE_BYTES || total + copied < TOTAL_BUDGET);
    if (fits || keeping === 'copy' || entry.mode === LINK_MODE) {
      if (await copyUnchanged(source, seen, join(copies, blob))) copied += size;
    } else if (tryLink(source, `${links}/${blob}`)) linked.push(path);
  }
  save(totalFile, String(total + copied));
  return linked;
}

export function keepBytes(store: SnapshotStore, { blob }: Entry, content: Buffer): void {
  save(join(store.dir, 'copies', blob), content);
}

/** The space that a copy takes on disk. */
export function diskSize({ size }: Stats): number {
  return Math.ceil(size / BLOCK_BYTES) * BLOCK_BYTES;
}

/** A hard link outlives the file's deletion, but not an edit in place. There can be none across file systems. */
export function tryLink(source: string, target: string): boolean {
  try {
    linkSync(source, target);
    return true;
  } catch {
    return false;
  }
}

/** A reflink, where the file system has them. */
export function cloneFile(source: string, target: string): Promise<void> {
  return copyFile(source, target, constants.COPYFILE_FICLONE);
}

async function notYetKept(store: SnapshotStore, files: ReadFile[], keeping: Keeping): Promise<ReadFile[]> {
  // Copying a few files is faster than listing a commit.
  const isFew = files.reduce((sum, { size }) => sum + size, 0) <= LARGE_BYTES;
  const kept = isFew ? new Set<string>() : await committedBlobs(store.root);
  const wanted = [];
  for (const file of files) {
    await pace();
    const { blob, withheld } = file.entry;
    if (kept.has(blob) || withheld === 'unreadable' || (withheld && keeping === 'text')) continue;
    kept.add(blob);
    wanted.push(file);
  }
  return wanted;
}

/** None outside git, or before the first commit. */
async function committedBlobs(root: string): Promise<Set<string>> {
  const { stdout } = await runGit(root, ['--git-dir=.git', 'ls-tree', '-r', '-z', 'HEAD']);
  const blobs = new Set<string>();
  for (const line of splitAtNul(stdout)) {
    await pace();
    blobs.add(line.slice('100644 blob '.length, line.indexOf('\t')));
  }
  return blobs;
}

/** A file that has changed since it was hashed is left to the next snapshot. A link is kept as its target's name. */
async function copyUnchanged(source: string, seen: string, target: string): Promise<boolean> {
  if (existsSync(target)) return false;
  const temporary = `${target}.${nanoid()}`;
  try {
    if (statOf(source)?.isSymbolicLink()) save(temporary, readlinkSync(source, 'buffer'));
    else await cloneFile(source, temporary);
    const now = statOf(source);
    if (!now || fingerprint(now) !== seen) return false;
    renameSync(temporary, target);
    return true;
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return false;
    throw error;
  } finally {
    rmSync(temporary, { force: true });
  }
}
