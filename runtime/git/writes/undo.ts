import { join } from 'node:path';
import * as z from 'zod';
import type { ProjectWorkspace, Span } from '../../ports/workspace.ts';
import { keptIgnoredFile, wasIgnored } from '../ignored.ts';
import { statOf } from '../paths.ts';
import { merge } from '../snapshots/merge.ts';
import { type Tree, takeSnapshot } from '../snapshots/take.ts';
import { differences, withEdits } from '../snapshots/trees.ts';
import type { Journal } from './journal.ts';
import { resume, stage, type Write, writeStaged } from './write.ts';

const Undone = z.object({ notRestored: z.array(z.string()) });

/** What it replaces is saved, since an edit that the user made while the node was at work is part of `span`. */
export async function undo(
  tree: Tree,
  journal: Journal,
  span: Span,
  ignored: string[],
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
  for (const path of ignored) {
    if (planned.has(path) || statOf(join(folder, path))) continue;
    writes.push({ path, before: undefined, after: keptIgnoredFile(store, path) });
  }
  const staged = await stage(store, journal, writes);
  const undone = { notRestored: staged.lost };
  const blocked = await writeStaged(journal, staged, undone);
  return blocked.length > 0 ? { conflicts: blocked } : { ...undone, savedIn: journal.saveReplaced() };
}
