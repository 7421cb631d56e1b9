import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pace } from '../pace.ts';
import { type GitOptions, git, gitBytes, isRepository, joinWithNul, objectsOf, splitAtNul } from '../repository.ts';
import { type Extraction, extractContents } from './contents.ts';
import { LINK_MODE } from './entry.ts';
import type { SnapshotStore } from './store.ts';
import type { Difference } from './trees.ts';

/** Two git trees that hold only the files that differ. `lost` are the paths left out because a content is gone. */
export type GitTrees = { before: string; after: string; lost: string[] };

const SIDES = ['before', 'after'] as const;
const CONVERTING_ATTRIBUTES = ['filter', 'ident', 'working-tree-encoding'];

/** Runs `git diff-tree` on the differences. It writes nothing to the repository, and works outside one. */
export function diffTree(
  store: SnapshotStore,
  changed: Difference[],
  options: string[],
  { asBinary = false } = {},
): Promise<{ output: Buffer; lost: string[] }> {
  return store.withScratch(async (scratch) => {
    const env = await scratchObjects(store.root, join(scratch, 'git'));
    const { before, after, lost } = await writeGitTrees(store, changed, scratch, env);
    const attributes = join(scratch, 'attributes');
    writeFileSync(attributes, '* -diff\n');
    const settings = asBinary ? ['-c', `core.attributesFile=${attributes}`] : [];
    const output = await gitBytes(store.root, [...settings, 'diff-tree', '-r', ...options, before, after], { env });
    return { output, lost };
  });
}

/** The files pass through the project's clean filters and line-end rules, as in `git add`. */
export async function writeGitTrees(
  store: SnapshotStore,
  changed: Difference[],
  scratch: string,
  env: GitOptions['env'] = {},
): Promise<GitTrees> {
  const files = changed.flatMap((difference, index) =>
    SIDES.flatMap((side) => {
      const entry = difference[side];
      return entry ? [{ path: difference.path, entry, side, target: join(scratch, `${side}-${index}`) }] : [];
    }),
  );
  const lost = new Set((await extractContents(store, files)).map(({ path }) => path));
  const present = files.filter(({ path }) => !lost.has(path));
  const blobs = await writeBlobs(store.root, present, env);
  const writeTree = async (side: 'before' | 'after'): Promise<string> => {
    const rows = present.flatMap((file, index) =>
      file.side === side ? `${file.entry.mode} ${blobs[index]}\t${file.path}` : [],
    );
    const withIndex = { ...env, GIT_INDEX_FILE: join(scratch, side) };
    await git(store.root, ['update-index', '-z', '--index-info'], { env: withIndex, input: joinWithNul(rows) });
    return git(store.root, ['write-tree'], { env: withIndex });
  };
  const [before, after] = await Promise.all([writeTree('before'), writeTree('after')]);
  return { before, after, lost: [...lost] };
}

async function scratchObjects(root: string, dir: string): Promise<NodeJS.ProcessEnv> {
  mkdirSync(dir);
  if (isRepository(root)) {
    // Quoted, since a colon would split the list.
    return { GIT_OBJECT_DIRECTORY: dir, GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(await objectsOf(root)) };
  }
  await git(dir, ['init', '--quiet', '--bare', '--template=']);
  return { GIT_DIR: dir };
}

async function writeBlobs(root: string, files: Extraction[], env: GitOptions['env']): Promise<string[]> {
  const input = files.map(({ target }) => `${JSON.stringify(target)}\n`).join('');
  const [raw, filtered] = await Promise.all([
    git(root, ['hash-object', '-w', '--no-filters', '--stdin-paths'], { env, input }),
    filteredPaths(root, files),
  ]);
  const blobs = raw.split('\n');
  if (!isRepository(root)) return blobs;
  // Git takes the name to convert by for one file at a time, so only the files that it may convert get a call.
  for (const [index, { path, entry, target }] of files.entries()) {
    await pace();
    if (entry.mode === LINK_MODE) continue;
    if (filtered.has(path) || entry.withheld || readFileSync(target).includes('\r\n')) {
      blobs[index] = await git(root, ['hash-object', '-w', `--path=${path}`, target], { env });
    }
  }
  return blobs;
}

async function filteredPaths(root: string, files: Extraction[]): Promise<Set<string>> {
  if (!isRepository(root)) return new Set();
  const input = joinWithNul(files.map(({ path }) => path));
  // Three fields for each answer: the path, the attribute and its value.
  const fields = splitAtNul(await git(root, ['check-attr', '-z', '--stdin', ...CONVERTING_ATTRIBUTES], { input }));
  return new Set(fields.filter((_, index) => index % 3 === 0 && fields[index + 2] !== 'unspecified'));
}
