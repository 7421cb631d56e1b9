import { mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { LmasError } from '../../errors.ts';
import { crashPoint } from '../../log/crash-point.ts';
import { pace } from '../pace.ts';
import { folderChecker, foldersAbove, removeEmptyFolders, statOf } from '../paths.ts';
import { extractFiles } from '../snapshots/contents.ts';
import type { Difference } from '../snapshots/trees.ts';
import type { Slot } from './slot.ts';

/** Overwrites files in a node's folder, while nothing works there and a snapshot holds what it had. Safe to repeat. */
export async function fill({ store, folder }: Slot, changed: Difference[]): Promise<void> {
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
  if (lost.length === 0) return;
  throw new LmasError(
    `Cannot put ${lost[0]?.path} in ${folder}: it cannot be read, or it changed and no copy was kept.`,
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
