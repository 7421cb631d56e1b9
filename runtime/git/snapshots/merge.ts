import { join, resolve } from 'node:path';
import { foldersAbove } from '../paths.ts';
import { runGit, splitAtNul } from '../repository.ts';
import { extractContents } from './contents.ts';
import { type Entry, entryOf, isSame, LINK_MODE } from './entry.ts';
import { diffTree } from './git-trees.ts';
import { keepBytes } from './keep.ts';
import type { SnapshotStore } from './store.ts';
import { type Difference, differences, type Edits, withEdits } from './trees.ts';

/** `marked` shows the conflict in files, for an agent to resolve. */
export type Conflict = { path: string; message: string; marked: Edits };

/** `edits` turn our side into the merge. They leave out the paths that conflict. */
export type Merge = { edits: Edits; conflicts: Conflict[] };

type Versions = { base: Entry | undefined; ours: Entry | undefined; theirs: Entry | undefined };

const OUR_LABEL = 'the project (lmas)';
const THEIR_LABEL = 'this task (lmas)';
const MARKERS = [`<<<<<<< ${OUR_LABEL}`, `>>>>>>> ${THEIR_LABEL}`];
/** Where a conflict cannot be marked inside a file, the node's version gets this suffix. */
export const THEIR_SUFFIX = '~lmas-task';

/** A three-way merge of snapshots. It works on the bytes on disk, so no filter or line-end rule can change a file. */
export async function merge(store: SnapshotStore, base: string, ours: string, theirs: string): Promise<Merge> {
  const [ourChanges, theirChanges] = [await differences(store, base, ours), await differences(store, base, theirs)];
  const ourSide = new Map(ourChanges.map(({ path, after }) => [path, after]));
  const files = new Map<string, Versions>();
  for (const { path, before, after } of theirChanges) {
    files.set(path, { base: before, ours: ourSide.has(path) ? ourSide.get(path) : before, theirs: after });
  }
  await followRenames(store, files, ourChanges, theirChanges);

  const ourFiles = new Set(ourChanges.flatMap(({ path, after }) => (after ? path : [])));
  const ourFolders = new Set([...ourFiles].flatMap(foldersAbove));
  const result: Merge = { edits: new Map(), conflicts: [] };
  for (const [path, versions] of files) {
    const clash = ourFolders.has(path) ? path : foldersAbove(path).find((folder) => ourFiles.has(folder));
    const merged =
      versions.theirs && clash !== undefined
        ? keepBoth('file/directory', path, clash, versions.theirs)
        : await mergeFile(store, path, versions);
    if (merged && 'message' in merged) result.conflicts.push(merged);
    else result.edits.set(path, merged);
  }
  return result;
}

export async function rebase(store: SnapshotStore, base: string, from: string, to: string): Promise<string> {
  return base === from ? to : withEdits(store, base, (await merge(store, from, base, to)).edits);
}

/** Whether a file is left from a conflict that `merge` marked. */
export function holdsConflict(path: string, text: string): boolean {
  return path.includes(THEIR_SUFFIX) || text.split(/\r?\n/).some((line) => MARKERS.includes(line));
}

async function mergeFile(
  store: SnapshotStore,
  path: string,
  versions: Versions,
): Promise<Entry | undefined | Conflict> {
  const { base, ours, theirs } = versions;
  if (isSame(ours, base) || isSame(ours, theirs)) return theirs;
  if (isSame(theirs, base)) return ours;
  if (!ours || !theirs) {
    const [deleter, editor] = ours ? ['this task', 'the project'] : ['the project', 'this task'];
    const message = `CONFLICT (modify/delete): ${path} was deleted in ${deleter} and changed in ${editor}. It is kept.`;
    return { path, message, marked: new Map([[path, ours ?? theirs]]) };
  }
  if ([ours, theirs].some(({ mode }) => mode === LINK_MODE)) return keepBoth('link', path, path, theirs);
  const mode = ours.mode === base?.mode ? theirs.mode : ours.mode;
  if (ours.blob === base?.blob || ours.blob === theirs.blob) return { ...theirs, mode };
  if (theirs.blob === base?.blob) return { ...ours, mode };

  const text = await mergeText(store, path, versions);
  if (!text) return keepBoth('binary', path, path, theirs);
  const entry = entryOf(path, mode, text.content, await store.algorithm());
  keepBytes(store, entry, text.content);
  if (text.isClean) return entry;
  // Markers are looked for only in the files that can be read as text.
  if (entry.withheld) return keepBoth('content', path, path, theirs);
  return { path, message: `CONFLICT (content): Merge conflict in ${path}`, marked: new Map([[path, entry]]) };
}

/** Undefined if a version is binary, or lost. */
function mergeText(
  store: SnapshotStore,
  path: string,
  versions: Versions,
): Promise<{ content: Buffer; isClean: boolean } | undefined> {
  return store.withScratch(async (scratch) => {
    const files = Object.entries(versions).flatMap(([side, entry]) =>
      entry ? { path, entry, target: join(scratch, side) } : [],
    );
    if ((await extractContents(store, files)).length > 0) return undefined;
    const labels = ['-L', OUR_LABEL, '-L', 'base', '-L', THEIR_LABEL];
    const sides = ['ours', versions.base ? 'base' : '/dev/null', 'theirs'].map((side) => resolve(scratch, side));
    // The exit code is the number of conflicts, up to 127.
    const { exitCode = 255, bytes } = await runGit(store.root, ['merge-file', '--stdout', ...labels, ...sides]);
    return exitCode > 127 ? undefined : { content: bytes, isClean: exitCode === 0 };
  });
}

function keepBoth(kind: string, path: string, clash: string, theirs: Entry): Conflict {
  const aside = clash + THEIR_SUFFIX + path.slice(clash.length);
  const message = `CONFLICT (${kind}): ${clash} is the project's version, and ${aside} is this task's. Remove the second.`;
  return { path, message, marked: new Map([[aside, theirs]]) };
}

/** Where one side renamed a file that the other edited, the three versions are merged under the new name. */
async function followRenames(
  store: SnapshotStore,
  files: Map<string, Versions>,
  ourChanges: Difference[],
  theirChanges: Difference[],
): Promise<void> {
  for (const [side, changes] of [['ours', ourChanges] as const, ['theirs', theirChanges] as const]) {
    const other = side === 'ours' ? 'theirs' : 'ours';
    const deleted = changes.filter(({ path, after }) => {
      const versions = files.get(path);
      return !after && versions?.[other] && !isSame(versions[other], versions.base);
    });
    const added = changes.filter(({ path, before }) => !before && !files.get(path)?.[other]);
    if (deleted.length === 0 || added.length === 0) continue;
    const options = ['-z', '--name-status', '--find-renames', '--diff-filter=R'];
    // Three fields for each rename: its score, the old path and the new one.
    const fields = splitAtNul((await diffTree(store, [...deleted, ...added], options)).output.toString());
    for (let index = 0; index < fields.length; index += 3) {
      const [from = '', to = ''] = fields.slice(index + 1, index + 3);
      const versions = files.get(from);
      if (!versions) continue;
      files.set(to, { ...versions, [side]: added.find(({ path }) => path === to)?.after });
      files.set(from, { base: undefined, ours: undefined, theirs: undefined });
    }
  }
}
