import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { addedLines, isMostlyIn, linesOf } from '../../machines/node/concerns/lines.ts';
import { ifPresent } from '../errors.ts';
import { crashPoint } from '../log/crash-point.ts';
import type { ProjectWorkspace, Span } from '../ports/workspace.ts';
import {
  git,
  gitBytes,
  gitPaths,
  headCommit,
  isInHistory,
  isRepository,
  runGit,
  setting,
  splitAtNul,
  unfinishedOperation,
} from './repository.ts';
import { readContents } from './snapshots/contents.ts';
import { writeGitTrees } from './snapshots/git-trees.ts';
import { fileNameFor, load, type SnapshotStore, saveRecord } from './snapshots/store.ts';
import { type Difference, differences } from './snapshots/trees.ts';

type Skipped = { skipped: string };

/** A commit that no branch has yet. `indexInfo` adds its change to the user's index, and keeps what they had staged. */
const Prepared = z.object({ commit: z.string(), parent: z.string().optional(), indexInfo: z.string() });
type Prepared = z.infer<typeof Prepared>;

type Outcome = ReturnType<ProjectWorkspace['commit']>;

/** Makes the git tree of a new commit from that of its parent. */
type Build = (parentTree: string, scratch: string) => Promise<string | Skipped>;

const BUILDS_ON_UNCOMMITTED = { skipped: 'it builds on work that is not committed' };

export function commitSpan(store: SnapshotStore, id: string, span: Span, message: string): Outcome {
  const { root } = store;
  return commitOnce(store, id, message, async (parentTree, scratch) => {
    const committed = new Set(splitAtNul(await git(root, ['ls-tree', '-r', '-z', '--name-only', parentTree])));
    const changed = await differences(store, span.before, span.after);
    const isRelevant = ({ path, after }: Difference): boolean => after !== undefined || committed.has(path);
    const [relevant, removed] = [changed.filter(isRelevant), changed.filter((file) => !isRelevant(file))];
    if (await wasAnyMoved(store, removed, relevant)) return BUILDS_ON_UNCOMMITTED;
    const { before, after, lost } = await writeGitTrees(store, relevant, scratch);
    if (lost.length > 0) return { skipped: `no copy was kept of ${lost.join(', ')}` };
    return (await applyChange(root, scratch, parentTree, { before, after })) ?? BUILDS_ON_UNCOMMITTED;
  });
}

/** It reverts commits and not the node's span, whose reverse would commit the user's files that the node had removed. */
export function revertCommits(store: SnapshotStore, id: string, commits: string[], message: string): Outcome {
  const { root } = store;
  return commitOnce(store, id, message, async (parentTree, scratch) => {
    let tree = parentTree;
    for (const commit of commits.toReversed()) {
      const parent = await git(root, ['show', '--no-patch', '--no-show-signature', '--format=%P', commit]);
      const reverted = await applyChange(root, scratch, tree, { before: commit, after: await treeOf(root, parent) });
      if (reverted === undefined)
        return {
          skipped: (await isInHistory(root, commit))
            ? 'later commits conflict with it'
            : 'this branch no longer has that commit',
        };
      tree = reverted;
    }
    return tree;
  });
}

/** Whether the content of one of the `removed` files has turned up among the `others`. */
async function wasAnyMoved(store: SnapshotStore, removed: Difference[], others: Difference[]): Promise<boolean> {
  if (removed.length === 0) return false;
  const read = (files: Difference[], side: 'before' | 'after'): Promise<(Buffer | undefined)[]> =>
    readContents(
      store,
      files.map((file) => ({ path: file.path, entry: file[side] })),
    );
  const [gone, old, now] = [await read(removed, 'before'), await read(others, 'before'), await read(others, 'after')];
  const written = addedLines(now.map((after, index) => ({ before: old[index], after })));
  const blobs = new Set(others.map(({ after }) => after?.blob));
  return removed.some(({ before }, index) => {
    const lines = linesOf(gone[index]?.toString());
    return lines.size > 0 ? isMostlyIn(lines, written) : before?.withheld !== undefined && blobs.has(before.blob);
  });
}

async function commitOnce(store: SnapshotStore, id: string, message: string, build: Build): Outcome {
  const { root } = store;
  if (!isRepository(root)) return { skipped: 'the project is not a git repository' };
  const record = join(store.dir, 'commits', fileNameFor(id));
  const earlier = load(Prepared, record);
  if (earlier && (await isInHistory(root, earlier.commit))) return { commit: earlier.commit };
  const [head, operation] = await Promise.all([headCommit(root), unfinishedOperation(root)]);
  if (operation) return { skipped: `a ${operation} is in progress` };
  const prepared =
    earlier && earlier.parent === head
      ? earlier
      : await store.withScratch((scratch) => prepare(root, scratch, head, build, message));
  if ('skipped' in prepared) return prepared;
  saveRecord(record, prepared);
  return publish(root, prepared);
}

/** The index is written first. Otherwise a kill would leave it staging the reverse of the commit. */
async function publish(
  root: string,
  { commit, parent = '', indexInfo }: Prepared,
): Promise<{ commit: string } | Skipped> {
  crashPoint('commit-step');
  const staging = await runGit(root, ['update-index', '-z', '--index-info'], { input: indexInfo });
  crashPoint('commit-step');
  const { failure } = staging.failure
    ? staging
    : await runGit(root, ['update-ref', '-m', 'lmas', 'HEAD', commit, parent]);
  if (failure) return refusal(failure);
  crashPoint('commit-step');
  await runGit(root, ['update-index', '-q', '--refresh']);
  return { commit };
}

async function prepare(
  root: string,
  scratch: string,
  parent: string | undefined,
  build: Build,
  message: string,
): Promise<Prepared | Skipped> {
  const parentTree = await treeOf(root, parent);
  const tree = await build(parentTree, scratch);
  if (typeof tree !== 'string') return tree;
  if (tree === parentTree) return { skipped: 'it changes nothing that is not committed already' };
  const staged = await stagedTree(root, scratch);
  const stagedAfter = staged && (await applyChange(root, scratch, staged, { before: parentTree, after: tree }));
  if (!staged || !stagedAfter) return { skipped: 'it conflicts with what is staged' };

  // commit-tree does not read commit.gpgSign itself.
  const signing = (await setting(root, 'commit.gpgSign')) === 'true' ? ['--gpg-sign'] : [];
  const made = await runGit(root, ['commit-tree', ...signing, ...(parent ? ['-p', parent] : []), tree], {
    input: `${message.replaceAll('\0', '').trimEnd()}\n`,
  });
  if (made.failure) return refusal(made.failure);
  const raw = await git(root, ['diff-tree', '-r', '-z', '--no-renames', staged, stagedAfter]);
  // `:oldmode mode oldblob blob status` becomes `mode blob`, where mode 000000 removes the path.
  return { commit: made.stdout, parent, indexInfo: raw.replace(/:\d+ (\d+) \w+ (\w+) \w\0([^\0]*\0)/g, '$1 $2\t$3') };
}

/** With no commit, the empty tree. */
function treeOf(root: string, commit: string | undefined): Promise<string> {
  return git(root, commit ? ['rev-parse', `${commit}^{tree}`] : ['mktree']);
}

/** The git tree `base` with the change between two others merged in, unless they conflict. */
async function applyChange(root: string, scratch: string, base: string, change: Span): Promise<string | undefined> {
  if (change.before === change.after) return base;
  const env = { GIT_INDEX_FILE: join(scratch, 'merged') };
  const input = await gitBytes(root, ['diff-tree', '--patch', '--binary', '--full-index', change.before, change.after]);
  await git(root, ['read-tree', base], { env });
  const { failure } = await runGit(root, ['apply', '--cached', '--3way', '--whitespace=nowarn'], { env, input });
  return failure ? undefined : git(root, ['write-tree'], { env });
}

/** Undefined if the index holds a conflict. */
async function stagedTree(root: string, scratch: string): Promise<string | undefined> {
  const [[index = ''], copy] = [await gitPaths(root, ['index']), join(scratch, 'staged')];
  ifPresent(() => copyFileSync(index, copy));
  return (await runGit(root, ['write-tree'], { env: { GIT_INDEX_FILE: copy } })).stdout || undefined;
}

function refusal(failure: string): Skipped {
  return { skipped: `git refused: ${/^(?:fatal|error): (.*)/m.exec(failure)?.[1] ?? failure}` };
}
