import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Change } from '../../machines/node/concerns/concern.ts';
import type { Diff } from '../ports/workspace.ts';
import { git, isRepository, objectsOf } from './repository.ts';
import { excluder, type WorkTree } from './snapshot.ts';
import { type FileEntry, loadFolder, objectsDir } from './store.ts';

type Pair = { path: string; before: FileEntry | undefined; after: FileEntry | undefined };

/** The files that differ between two snapshots. It starts no process, and opens only the folders that differ. */
export function changesBetween(tree: WorkTree, before: string, after: string): Change[] {
  return differingFiles(tree, before, after).map(toChange);
}

export async function diffBetween(tree: WorkTree, before: string, after: string): Promise<Diff> {
  const pairs = differingFiles(tree, before, after);
  const shown = pairs.filter((pair) => !toChange(pair).withheld);
  return { changes: pairs.map(toChange), patch: isRepository(tree.root) ? await patchOf(tree, shown) : undefined };
}

function differingFiles({ root, store, exclude = [] }: WorkTree, before: string, after: string): Pair[] {
  const isExcluded = excluder(root, exclude);
  return compare(store, '', before, after).filter(({ path }) => !isExcluded(path));
}

function compare(store: string, prefix: string, before: string | undefined, after: string | undefined): Pair[] {
  if (before === after) return [];
  const sides = [before, after].map((hash) => new Map(hash ? loadFolder(store, hash) : []));
  const names = [...new Set(sides.flatMap((side) => [...side.keys()]))].sort();
  return names.flatMap((name) => {
    const path = join(prefix, name);
    const entries = sides.map((side) => side.get(name));
    const [oldFolder, newFolder] = entries.map((entry) => (typeof entry === 'string' ? entry : undefined));
    const [oldFile, newFile] = entries.map((entry) => (typeof entry === 'string' ? undefined : entry));
    const isSame = oldFile?.blob === newFile?.blob && oldFile?.mode === newFile?.mode;
    const inside = compare(store, path, oldFolder, newFolder);
    return isSame ? inside : [{ path, before: oldFile, after: newFile }, ...inside];
  });
}

function toChange({ path, before, after }: Pair): Change {
  const withheld = after?.withheld ?? before?.withheld;
  return { path, status: !before ? 'added' : after ? 'modified' : 'deleted', ...(withheld && { withheld }) };
}

/** Git compares two trees of only the changed files. It reads the repository's objects and writes among ours. */
async function patchOf({ root, store }: WorkTree, pairs: Pair[]): Promise<string> {
  if (pairs.length === 0) return '';
  mkdirSync(objectsDir(store), { recursive: true, mode: 0o700 });
  const env = {
    GIT_OBJECT_DIRECTORY: objectsDir(store),
    // Quoted, since a colon would split the list.
    GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(await objectsOf(root)),
  };
  const scratch = mkdtempSync(join(store, 'diff-'));
  const writeTree = async (side: 'before' | 'after'): Promise<string> => {
    const input = pairs.map(({ path, [side]: file }) => (file ? `${file.mode} ${file.blob}\t${path}\0` : '')).join('');
    const withIndex = { ...env, GIT_INDEX_FILE: join(scratch, side) };
    await git(root, ['update-index', '-z', '--index-info'], { env: withIndex, input });
    return git(root, ['write-tree'], { env: withIndex });
  };
  try {
    const trees = await Promise.all([writeTree('before'), writeTree('after')]);
    // --text, or a `-diff` attribute could hide a source file from its reviewer.
    return `${await git(root, ['diff-tree', '--patch', '--text', '--find-renames', ...trees], { env })}\n`;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
