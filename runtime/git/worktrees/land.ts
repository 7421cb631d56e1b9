import { join } from 'node:path';
import * as z from 'zod';
import { isByProduct } from '../../../machines/node/concerns/generated.ts';
import { LmasError } from '../../errors.ts';
import type { Span, Worktree } from '../../ports/workspace.ts';
import { isAmong } from '../ignored.ts';
import { foldersAbove } from '../paths.ts';
import { readContents } from '../snapshots/contents.ts';
import { holdsConflict, merge } from '../snapshots/merge.ts';
import { fileNameFor, load, type SnapshotStore, saveRecord } from '../snapshots/store.ts';
import { type Tree, takeSnapshot } from '../snapshots/take.ts';
import { type Difference, differences, editsOf, withEdits } from '../snapshots/trees.ts';
import type { Journal } from '../writes/journal.ts';
import { resume, stage, writeStaged } from '../writes/write.ts';
import { commitBase } from './clone.ts';
import { fill } from './fill.ts';
import { ignoredOutputs, noteCopied } from './ignored-files.ts';
import type { Slot } from './slot.ts';

const CatchUp = z.object({ base: z.string(), merged: z.string(), conflicts: z.array(z.string()), isDone: z.boolean() });
const Landed = z.object({ landed: z.object({ before: z.string(), after: z.string() }) });

export async function catchUp(slot: Slot, project: Tree, id: string, work: Span): ReturnType<Worktree['catchUp']> {
  const { store } = slot;
  const record = join(slot.meta, 'writes', 'catch-ups', fileNameFor(id));
  const plan = load(CatchUp, record) ?? (await planCatchUp(project, work));
  if (!plan.isDone) {
    saveRecord(record, plan);
    await fill(slot, await differences(store, work.after, plan.base));
    await commitBase(slot, plan.base);
    await fill(slot, await differences(store, plan.base, plan.merged));
    saveRecord(record, { ...plan, isDone: true });
  }
  return { base: plan.base, conflicts: plan.conflicts };
}

export async function land(
  slot: Slot,
  project: Tree,
  journal: Journal,
  work: Span,
  options: { outputs: string[]; onlyOverlap: boolean },
): ReturnType<Worktree['land']> {
  const done = await resume(journal);
  if (done) return Landed.parse(done);
  const { store } = slot;
  const changed = await differences(store, work.before, work.after);
  const unresolved = await unresolvedPaths(store, changed);
  if (unresolved.length > 0) return { unresolved };
  const now = await takeSnapshot(project);
  if (now !== work.before && (!options.onlyOverlap || overlaps(changed, await differences(store, work.before, now)))) {
    return { moved: true };
  }

  const edits = editsOf(changed);
  const outputs = (await ignoredOutputs(slot, options.outputs)).filter((path) => !edits.has(path));
  const copies = outputs.map((path) => ({ path, before: 'anything' as const, after: join(slot.folder, path) }));
  const staged = await stage(store, journal, [...changed, ...copies]);
  if (staged.lost.length > 0) {
    throw new LmasError(
      `Cannot land ${staged.lost.join(', ')}: it cannot be read in ${slot.folder}.`,
      'Check its owner and mode, then try again.',
    );
  }
  const result = { landed: { before: now, after: await withEdits(store, now, edits) } };
  const blocked = await writeStaged(journal, staged, result);
  if (blocked.length > 0) return (await takeSnapshot(project)) === now ? { unresolved: blocked } : { moved: true };
  noteCopied(slot, outputs);
  return result;
}

async function planCatchUp(project: Tree, work: Span): Promise<z.infer<typeof CatchUp>> {
  const base = await takeSnapshot(project);
  const { edits, conflicts: all } = await merge(project.store, work.before, base, work.after);
  // A cache is written anew by every run, so the project keeps its own.
  const conflicts = all.filter(({ path }) => !isByProduct(path));
  const merged = await withEdits(
    project.store,
    base,
    new Map([...edits, ...conflicts.flatMap(({ marked }) => [...marked])]),
  );
  return { base, merged, conflicts: conflicts.map(({ message }) => message), isDone: false };
}

/** The contents decide, since an agent can stage a conflict without resolving it. */
async function unresolvedPaths(store: SnapshotStore, changed: Difference[]): Promise<string[]> {
  const paths: string[] = [];
  for (const { path, after: entry } of changed) {
    if (!entry) continue;
    const [content] = entry.withheld ? [] : await readContents(store, [{ path, entry }]);
    if (holdsConflict(path, content?.toString() ?? '')) paths.push(path);
  }
  return paths;
}

/** A file overlaps with itself, and with whatever is in a folder of its name. */
function overlaps(ours: Difference[], theirs: Difference[]): boolean {
  const paths = theirs.map(({ path }) => path);
  const [isChanged, folders] = [isAmong(paths), new Set(paths.flatMap(foldersAbove))];
  return ours.some(({ path }) => isChanged(path) || folders.has(path));
}
