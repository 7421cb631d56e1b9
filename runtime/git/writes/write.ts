import { chmodSync, mkdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pace } from '../pace.ts';
import { foldersAbove, isFileOrLink, isOneFile, statOf } from '../paths.ts';
import { extractFiles } from '../snapshots/contents.ts';
import { type Entry, EXECUTABLE_MODE, isSame, readEntry } from '../snapshots/entry.ts';
import { cloneFile } from '../snapshots/keep.ts';
import type { SnapshotStore } from '../snapshots/store.ts';
import { identityOf, invalidateBytecode, type Journal, type Step } from './journal.ts';

/** `before` is what must be at the path now. `after` is a snapshot's file, the path of a file to copy, or nothing. */
export type Write = { path: string; before: Entry | undefined | 'anything'; after: Entry | string | undefined };

/** `lost` are the paths with no step because their content is gone, and `blocked` those that are not as expected. */
export type Staged = { steps: Step[]; lost: string[]; blocked: string[] };

/** Finishes what a killed process began. Returns the plan's result if the files are written. */
export async function resume(journal: Journal): Promise<unknown> {
  if (journal.plan()?.phase === 'reverting') await journal.revert({ overEdits: false });
  await journal.write();
  return journal.plan()?.result;
}

/** Puts the new files in the journal, so that a full disk fails here, before the folder is touched. */
export async function stage(store: SnapshotStore, journal: Journal, writes: Write[]): Promise<Staged> {
  rmSync(journal.dir, { recursive: true, force: true });
  mkdirSync(journal.fileIn('new', ''), { recursive: true, mode: 0o700 });
  const needed: (Write & { old: string | undefined })[] = [];
  const blocked: string[] = [];
  const deleted = new Map(writes.flatMap(({ path, after }) => (after ? [] : [[path.toLowerCase(), path]])));
  for (const write of writes) {
    await pace();
    // Where the file system ignores case, a file whose name changes only in case is found under its new name already.
    const twin = deleted.get(write.path.toLowerCase());
    const isRenamed = write.after && twin && isOneFile(journal.folder, twin, write.path);
    const { old, entry } = isRenamed ? {} : await lookAt(store, journal.folder, write.path);
    if (typeof write.after !== 'string' && isSame(entry, write.after)) continue;
    if (write.before === 'anything' || isSame(entry, write.before)) needed.push({ ...write, old });
    else blocked.push(write.path);
  }
  if (blocked.length > 0) return { steps: [], lost: [], blocked };

  const lost = await createNewFiles(store, journal, needed).catch((error) => {
    rmSync(journal.dir, { recursive: true, force: true });
    throw error;
  });
  const steps: Step[] = [];
  for (const { path, old, after } of needed) {
    await pace();
    if (lost.has(path)) continue;
    const staged = journal.fileIn('new', path);
    if (old && typeof after === 'object') keepPermissions(join(journal.folder, path), staged, after);
    await invalidateBytecode(join(journal.folder, path), staged);
    steps.push({ path, old, new: after && identityOf(staged) });
  }
  return { steps, lost: [...lost], blocked };
}

/** Returns the paths that were not as expected, in which case the folder is left as it was. */
export async function writeStaged(journal: Journal, { steps, blocked }: Staged, result: unknown): Promise<string[]> {
  if (blocked.length > 0) return blocked;
  journal.begin(steps, result);
  const path = await journal.write();
  return path === undefined ? [] : [path];
}

export async function copyFileOrLink(source: string, target: string): Promise<void> {
  mkdirSync(dirname(target), { recursive: true });
  if (statOf(source)?.isSymbolicLink()) symlinkSync(readlinkSync(source), target);
  else await cloneFile(source, target);
}

/** The identity is taken before the file is read, so that a later edit shows as a change of identity. */
async function lookAt(store: SnapshotStore, folder: string, path: string): Promise<{ old?: string; entry?: Entry }> {
  if (foldersAbove(path).some((above) => identityOf(join(folder, above)))) return {};
  const file = join(folder, path);
  const [old, stats] = [identityOf(file), statOf(file)];
  return isFileOrLink(stats) ? { old, entry: await readEntry(file, stats, await store.algorithm()) } : {};
}

async function createNewFiles(store: SnapshotStore, journal: Journal, writes: Write[]): Promise<Set<string>> {
  const stored = [];
  const lost: string[] = [];
  for (const { path, after } of writes) {
    await pace();
    if (after === undefined) continue;
    const target = journal.fileIn('new', path);
    mkdirSync(dirname(target), { recursive: true });
    if (typeof after !== 'string') stored.push({ path, entry: after, target });
    else if (isFileOrLink(statOf(after))) await copyFileOrLink(after, target);
    else lost.push(path);
  }
  return new Set([...lost, ...(await extractFiles(store, stored)).map(({ path }) => path)]);
}

/** A snapshot knows only whether a file is executable, so a private file would otherwise become readable by all. */
function keepPermissions(old: string, staged: string, { mode }: Entry): void {
  const stats = statOf(old);
  if (!stats?.isFile() || !statOf(staged)?.isFile()) return;
  const plain = stats.mode & 0o666;
  chmodSync(staged, mode === EXECUTABLE_MODE ? plain | (stats.mode & 0o111 || (plain & 0o444) >> 2) : plain);
}
