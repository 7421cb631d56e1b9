import { join } from 'node:path';
import * as z from 'zod';
import { isByProduct } from '../../../machines/node/concerns/generated.ts';
import { IgnoredFiles, movementOf } from '../../../machines/node/work.ts';
import { LmasError } from '../../errors.ts';
import type { Span, Worktree } from '../../ports/workspace.ts';
import { isAmong } from '../ignored.ts';
import { foldersAbove, statOf } from '../paths.ts';
import { readContents } from '../snapshots/contents.ts';
import { toChange } from '../snapshots/diff.ts';
import { holdsConflict, merge } from '../snapshots/merge.ts';
import { fileNameFor, load, type SnapshotStore, saveRecord } from '../snapshots/store.ts';
import { type Tree, takeSnapshot } from '../snapshots/take.ts';
import { type Difference, differences, editsOf, withEdits } from '../snapshots/trees.ts';
import { type Journal, move } from '../writes/journal.ts';
import { resume, stage, writeStaged } from '../writes/write.ts';
import { commitBase } from './clone.ts';
import { fill, fillFromProject } from './fill.ts';
import { addedFolders, Folders, foldersToMake, makeFolders, mirrorFolders, ownFolders, withModes } from './folders.ts';
import { copyIgnored, noteCopied } from './ignored-files.ts';
import { inside, markClashes, selectOutputs } from './outputs.ts';
import type { Slot } from './slot.ts';

const CatchUp = z.object({
  base: z.string(),
  merged: z.string(),
  conflicts: z.array(z.string()),
  folders: Folders,
  isDone: z.boolean(),
});

/** `outputs` are the ignored files that land, and `folders` those that the project lacks. */
const Landing = z.object({
  landed: z.object({ before: z.string(), after: z.string() }),
  ignored: IgnoredFiles.optional(),
  outputs: z.array(z.string()),
  folders: Folders,
});
type Landing = z.infer<typeof Landing>;

/** `leftIn` will get the node's ignored files that do not land, and `replacedIn` the user's that its outputs replace. */
type Options = Parameters<Worktree['land']>[2] & { leftIn: string; replacedIn: string };

export async function catchUp(
  slot: Slot,
  project: Tree,
  id: string,
  work: Span,
  isRefresh = false,
): ReturnType<Worktree['catchUp']> {
  const { store } = slot;
  const record = join(slot.meta, 'writes', 'catch-ups', fileNameFor(id));
  const plan = load(CatchUp, record) ?? (await planCatchUp(slot, project, work));
  if (plan.isDone) return { base: plan.base, conflicts: plan.conflicts };
  if (isRefresh) await copyIgnored(slot, project, slot.state().copy ?? []);
  if (isRefresh && plan.conflicts.length > 0) return { base: work.before, conflicts: [] };
  saveRecord(record, plan);
  const newer = await fillFromProject(slot, await differences(store, work.after, plan.base));
  const base = await withEdits(store, plan.base, newer);
  await commitBase(slot, base);
  await fill(slot, await differences(store, plan.base, plan.merged));
  makeFolders(slot.folder, plan.folders);
  await mirrorFolders(slot, project);
  saveRecord(record, { ...plan, base, isDone: true });
  return { base, conflicts: plan.conflicts };
}

export async function land(
  slot: Slot,
  project: Tree,
  journal: Journal,
  work: Span,
  options: Options,
): ReturnType<Worktree['land']> {
  const done = await resume(journal);
  if (done) return finish(slot, journal, Landing.parse(done));
  const { store } = slot;
  const changed = await differences(store, work.before, work.after);
  const unresolved = await unresolvedPaths(store, changed);
  if (unresolved.length > 0) return { unresolved };
  const now = await takeSnapshot(project);
  const others = await differences(store, work.before, now);
  if (overlaps(changed, others) || (!options.onlyOverlap && movementOf(others.map(toChange)))) return { moved: true };

  const edits = editsOf(changed);
  const { files, paths, left } = await selectOutputs(slot, options);
  const outputs = files.filter((path) => !edits.has(path));
  const copies = outputs.map((path) => ({ path, before: 'anything' as const, after: join(slot.folder, path) }));
  const staged = await stage(store, journal, [...changed, ...copies]);
  if (staged.lost.length > 0) {
    throw new LmasError(
      `Cannot land ${staged.lost.join(', ')}: it cannot be read in ${slot.folder}.`,
      'Check its owner and mode, then try again.',
    );
  }
  // Only now, since the journal itself notices a change after staging.
  const clashes = await markClashes(slot, outputs, options);
  if (clashes.length > 0) return { unresolved: clashes };

  const replaces = staged.steps.some(({ path, old }) => old && !edits.has(path));
  const ignored = {
    landed: paths,
    left,
    leftIn: options.leftIn,
    replacedIn: replaces ? options.replacedIn : undefined,
  };
  const landing = {
    landed: { before: now, after: await withEdits(store, now, edits) },
    ignored: paths.length + left.length > 0 ? ignored : undefined,
    outputs,
    folders: await foldersToLand(slot, [...edits.keys(), ...outputs], options.outputs),
  };
  const blocked = await writeStaged(journal, staged, landing);
  if (blocked.length > 0) return (await takeSnapshot(project)) === now ? { unresolved: blocked } : { moved: true };
  return finish(slot, journal, landing);
}

/** What follows the journal's writes. Safe to repeat. */
function finish(
  slot: Slot,
  journal: Journal,
  { outputs, folders, ...result }: Landing,
): Pick<Landing, 'landed' | 'ignored'> {
  const replacedIn = result.ignored?.replacedIn;
  for (const path of outputs) {
    const old = journal.fileIn('old', path);
    if (replacedIn && statOf(old)) move(old, join(replacedIn, path));
  }
  makeFolders(journal.folder, folders);
  noteCopied(slot, outputs);
  return result;
}

/** An empty folder whose name begins with a dot is a tool's, unless the gate asks for it. */
async function foldersToLand(slot: Slot, files: string[], outputs: string[]): Promise<Folders> {
  const own = (await ownFolders(slot)).filter((path) => !/(^|\/)\./.test(path));
  const paths = [...own, ...files.flatMap(foldersAbove), ...inside(slot.folder, outputs)];
  return foldersToMake(slot.folder, slot.store.root, paths);
}

async function planCatchUp(slot: Slot, project: Tree, work: Span): Promise<z.infer<typeof CatchUp>> {
  const base = await takeSnapshot(project);
  const { edits, conflicts: all } = await merge(project.store, work.before, base, work.after);
  // A cache is written anew by every run, so the project keeps its own.
  const conflicts = all.filter(({ path }) => !isByProduct(path));
  const merged = await withEdits(
    project.store,
    base,
    new Map([...edits, ...conflicts.flatMap(({ marked }) => [...marked])]),
  );
  const folders = withModes(slot.folder, await addedFolders(slot));
  return { base, merged, folders, conflicts: conflicts.map(({ message }) => message), isDone: false };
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
