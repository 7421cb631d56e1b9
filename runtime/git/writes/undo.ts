import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import type { ProjectWorkspace, Span } from '../../ports/workspace.ts';
import { keptIgnoredFile, snapshotIgnored, wasIgnored } from '../ignored.ts';
import { statOf } from '../paths.ts';
import { extractFiles, type StoredFile } from '../snapshots/contents.ts';
import { merge } from '../snapshots/merge.ts';
import { type Tree, takeSnapshot } from '../snapshots/take.ts';
import { differences, editsOf, withEdits } from '../snapshots/trees.ts';
import type { Journal } from './journal.ts';
import { resume, stage, type Write, writeStaged } from './write.ts';

const Undone = z.object({ notRestored: z.array(z.string()) });

/** Marks the old version of an ignored file that could not be put back. */
const OLD_SUFFIX = '~before';

/** What it replaces is saved, since an edit that the user made while the node was at work is part of `span`. */
export async function undo(
  tree: Tree,
  journal: Journal,
  span: Span,
  ignored: string[],
  ignoredSpan?: Span,
): ReturnType<ProjectWorkspace['undo']> {
  const done = await resume(journal);
  if (done) return { ...Undone.parse(done), savedIn: journal.saveReplaced() };
  const { store, folder } = tree;
  const now = await takeSnapshot(tree);
  const { edits, conflicts } = await merge(store, span.after, now, span.before);
  if (conflicts.length > 0) return { conflicts: conflicts.map(({ path }) => path) };

  // When a node removes a .gitignore, the user's ignored files look as if the node had added them.
  const isUsers = wasIgnored(store);
  const changed = await differences(store, now, await withEdits(store, now, edits));
  const writes: Write[] = changed.filter(({ path, after }) => after || !isUsers(path));
  const planned = new Set(writes.map(({ path }) => path));
  const edited = ignoredSpan ? await planIgnoredEdits(tree, ignoredSpan) : { writes: [], stuck: [] };
  writes.push(...edited.writes.filter(({ path }) => !planned.has(path)));
  for (const path of ignored) {
    if (planned.has(path) || statOf(join(folder, path))) continue;
    writes.push({ path, before: undefined, after: keptIgnoredFile(store, path) });
  }
  const staged = await stage(store, journal, writes);
  const copies = edited.stuck.map((file) => ({ ...file, target: journal.fileIn('old', file.path + OLD_SUFFIX) }));
  for (const { target } of copies) mkdirSync(dirname(target), { recursive: true });
  await extractFiles(store, copies);
  const undone = {
    notRestored: [...staged.lost, ...copies.map(({ path }) => `${path} (saved as ${path}${OLD_SUFFIX})`)],
  };
  const blocked = await writeStaged(journal, staged, undone);
  return blocked.length > 0 ? { conflicts: blocked } : { ...undone, savedIn: journal.saveReplaced() };
}

/** Programs rewrite ignored files all the time, so a conflict in one does not stop the undo. Its old version is `stuck`. */
async function planIgnoredEdits(tree: Tree, span: Span): Promise<{ writes: Write[]; stuck: StoredFile[] }> {
  const { store } = tree;
  const edited = (await differences(store, span.after, span.before)).filter(({ before, after }) => before && after);
  const now = await snapshotIgnored(tree);
  const { edits, conflicts } = await merge(store, span.after, now, await withEdits(store, span.after, editsOf(edited)));
  const isStuck = new Set(conflicts.map(({ path }) => path));
  return {
    writes: await differences(store, now, await withEdits(store, now, edits)),
    stuck: edited.flatMap(({ path, after }) => (after && isStuck.has(path) ? { path, entry: after } : [])),
  };
}
