import { mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { errorCode, LmasError } from '../../errors.ts';
import { crashPoint } from '../../log/crash-point.ts';
import { pace } from '../pace.ts';
import { folderChecker, foldersAbove, isFileOrLink, removeEmptyFolders, statOf } from '../paths.ts';
import { extractFiles } from '../snapshots/contents.ts';
import { readEntry } from '../snapshots/entry.ts';
import type { Difference, Edits } from '../snapshots/trees.ts';
import { copyFileOrLink } from '../writes/write.ts';
import type { Slot } from './slot.ts';

/** Overwrites files in a node's folder, while nothing works there and a snapshot holds what it had. Safe to repeat. */
export async function fill(slot: Slot, changed: Difference[]): Promise<void> {
  const [lost] = await overwrite(slot, changed);
  if (lost !== undefined) throw cannotPut(slot, lost);
}

/**
 * As `fill`, towards a snapshot of the project. A file that has changed since and was not kept, such as a growing log, is
 * taken as it is now. Returns how the folder differs from the snapshot for that reason.
 */
export async function fillFromProject(slot: Slot, changed: Difference[]): Promise<Edits> {
  const { store, folder } = slot;
  const edits: Edits = new Map();
  for (const path of await overwrite(slot, changed)) {
    const [source, target] = [join(store.root, path), join(folder, path)];
    if (isFileOrLink(statOf(source))) {
      await copyFileOrLink(source, target).catch((error: unknown) => {
        throw errorCode(error) === 'EACCES' ? cannotPut(slot, path) : error;
      });
    }
    const stats = statOf(target);
    edits.set(path, stats && (await readEntry(target, stats, await store.algorithm())));
  }
  return edits;
}

/** Returns the paths whose contents are lost. */
async function overwrite({ store, folder }: Slot, changed: Difference[]): Promise<string[]> {
  const isInFolders = folderChecker(folder);
  const files = [];
  const folders = new Set<string>();
  for (const { path, after } of changed) {
    await pace();
    const stats = isInFolders(path) && statOf(join(folder, path));
    if (stats && (after || !stats.isDirectory())) rmSync(join(folder, path), { recursive: true });
    if (!after) removeEmptyFolders(folder, path);
  }
  crashPoint('file-write');
  for (const { path, after } of changed) {
    await pace();
    if (!after) continue;
    if (!folders.has(dirname(path))) makeFolders(folder, path);
    folders.add(dirname(path));
    files.push({ path, entry: after, target: join(folder, path) });
  }
  const lost = await extractFiles(store, files);
  crashPoint('file-write');
  return lost.map(({ path }) => path);
}

function cannotPut({ folder }: Slot, path: string): LmasError {
  return new LmasError(
    `Cannot put ${path} in ${folder}: it cannot be read, or it changed and no copy was kept.`,
    'Try again, or have git ignore it.',
  );
}

function makeFolders(root: string, path: string): void {
  for (const folder of foldersAbove(path).map((above) => join(root, above))) {
    if (statOf(folder)?.isDirectory()) continue;
    rmSync(folder, { force: true });
    mkdirSync(folder);
  }
}
