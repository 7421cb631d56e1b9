import { copyFileSync, existsSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ifPresent } from '../../errors.ts';
import { readText } from '../../system/files.ts';
import { isNeverCommitted } from '../generated.ts';
import { isAmong } from '../ignored.ts';
import { listFiles } from '../listing.ts';
import { foldersAbove, isOneFile } from '../paths.ts';
import { git, gitPaths, headCommit, isRepository, joinWithNul, runGit, splitAtNul } from '../repository.ts';
import { save } from '../snapshots/store.ts';
import { listPaths } from '../snapshots/trees.ts';
import type { Slot } from './slot.ts';

// A node's folder is a clone that borrows the project's objects. A `git worktree` would share the user's stash, branches
// and config with the agent. The start commit's index and objects are kept outside the clone, where its git cannot harm them.

const COPIED_FILES = ['info/exclude', 'info/attributes', 'shallow'];
const AUTHOR = { GIT_AUTHOR_NAME: 'lmas', GIT_AUTHOR_EMAIL: '', GIT_COMMITTER_NAME: 'lmas', GIT_COMMITTER_EMAIL: '' };

/** Gives the folder a new git folder, so that nothing that the last node did to git reaches the next. */
export async function createClone(slot: Slot): Promise<void> {
  const { store, folder, meta } = slot;
  const gitDir = join(meta, 'git');
  for (const old of [gitDir, join(folder, '.git'), join(meta, 'index.lock')])
    await rm(old, { recursive: true, force: true });
  for (const dir of [folder, join(meta, 'objects')]) mkdirSync(dir, { recursive: true, mode: 0o700 });
  const options = ['--quiet', '--template=', `--object-format=${await store.algorithm()}`];
  const [refs, sources] = await Promise.all([
    git(store.root, ['for-each-ref', '--format=%(objectname) %(refname)', 'refs/heads', 'refs/tags', 'refs/remotes']),
    gitPaths(store.root, COPIED_FILES),
    git(folder, ['init', ...options, `--separate-git-dir=${gitDir}`], { env: { GIT_DEFAULT_REF_FORMAT: 'files' } }),
  ]);
  if (refs) save(join(gitDir, 'packed-refs'), `${refs}\n`);
  for (const [index, name] of COPIED_FILES.entries()) {
    const text = readText(sources[index] ?? '');
    if (text !== undefined) save(join(gitDir, name), text);
  }
  const own = readText(join(gitDir, 'config'));
  save(join(gitDir, 'config'), `[include]\n\tpath = project-config\n${own}`);
  await linkToProject(slot);
}

/** Writes every path of the project that the clone holds. They go stale when the project is moved. */
async function linkToProject({ store, meta }: Slot): Promise<void> {
  const [objects, config, lfs] = await gitPaths(store.root, ['objects', 'config', 'lfs']);
  const gitDir = join(meta, 'git');
  save(join(meta, 'objects/info/alternates'), `${objects}\n`);
  save(join(gitDir, 'objects/info/alternates'), `${join(meta, 'objects')}\n`);
  save(
    join(gitDir, 'project-config'),
    `[lfs]\n\tstorage = ${JSON.stringify(lfs)}\n[include]\n\tpath = ${JSON.stringify(config)}\n`,
  );
  save(join(gitDir, 'lmas-project'), `${store.root}\n`);
}

/** Mends a clone whose project has moved, or whose `.git` file was deleted. False if the clone is gone. */
export async function repairClone(slot: Slot): Promise<boolean> {
  const { store, folder, meta } = slot;
  const project = readText(join(meta, 'git', 'lmas-project'));
  if (project === undefined || !ifPresent(() => readdirSync(folder))?.length) return false;
  if (!isRepository(folder)) save(join(folder, '.git'), `gitdir: ${join(meta, 'git')}\n`);
  if (project !== `${store.root}\n`) await linkToProject(slot);
  return true;
}

/**
 * Detaches HEAD at a commit of the folder's files, which must be the snapshot `base`. The user's uncommitted work is then
 * safe from `git checkout .` and `git stash`, and `git diff` shows the node's work alone.
 */
export async function commitBase(slot: Slot, base: string): Promise<void> {
  const { store, folder, meta } = slot;
  const [gitDir, index] = [join(meta, 'git'), join(meta, 'index')];
  const env = { ...AUTHOR, GIT_INDEX_FILE: index, GIT_OBJECT_DIRECTORY: join(meta, 'objects') };
  const [head, paths] = await Promise.all([headCommit(store.root), listPaths(store, base)]);
  for (const lock of [`${index}.lock`, join(gitDir, 'HEAD.lock')]) rmSync(lock, { force: true });
  // Git then finds most blobs in the index, and keeps the line ends that the project's commit has.
  if (head && !existsSync(index)) await git(folder, ['read-tree', head], { env });
  const wanted = new Set(paths);
  const gone = splitAtNul(await git(folder, ['ls-files', '-z'], { env })).filter((path) => !wanted.has(path));
  if (gone.length > 0)
    await git(folder, ['update-index', '--force-remove', '-z', '--stdin'], { env, input: joinWithNul(gone) });
  await git(folder, ['update-index', '--add', '-z', '--stdin'], { env, input: joinWithNul(paths) });
  const tree = await git(folder, ['write-tree'], { env });
  const message = 'The project as this task found it';
  const commit = await git(folder, ['commit-tree', '-m', message, ...(head ? ['-p', head] : []), tree], { env });
  writeFileSync(join(gitDir, 'HEAD'), `${commit}\n`);
  // Git compares the index's own time with its files', to notice an edit made in the same second.
  copyFileSync(index, join(gitDir, 'index'));
  const { atime, mtime } = statSync(index);
  utimesSync(join(gitDir, 'index'), atime, mtime);
  slot.update({ base });
}

/** The files of the base count even if the node has had git ignore them, or they would land as deletions. */
export async function listClone({ store, folder, meta }: Slot): Promise<string[]> {
  const [listing, staged] = await Promise.all([
    listFiles(folder, { env: { GIT_INDEX_FILE: join(meta, 'index') } }),
    runGit(folder, ['ls-files', '-z']),
  ]);
  const added = splitAtNul(staged.stdout).filter((path) => !listing.has(path));
  // Where the file system ignores case, a file whose name `git mv` changed only in case is still found under the old one.
  const twins = new Map(added.map((path) => [path.toLowerCase(), path]));
  const isRenamed = (path: string): boolean => {
    const twin = twins.get(path.toLowerCase());
    return twin !== undefined && isOneFile(folder, twin, path);
  };
  const paths = [...[...listing].filter((path) => !isRenamed(path)), ...added];
  const isInstalled = isAmong(await ignoredDependencies(store.root, paths));
  return paths.filter((path) => !isInstalled(path));
}

/** The dependency folders among `paths` that the project ignores. A node that empties .gitignore must not land them. */
async function ignoredDependencies(root: string, paths: string[]): Promise<string[]> {
  const parents = new Set(paths.map((path) => path.slice(0, path.lastIndexOf('/') + 1)));
  const folders = new Set([...parents].flatMap((parent) => foldersAbove(parent).find(isNeverCommitted) ?? []));
  if (folders.size === 0) return [];
  const input = joinWithNul([...folders].map((folder) => `${folder}/`));
  const ignored = splitAtNul((await runGit(root, ['check-ignore', '-z', '--stdin'], { input })).stdout);
  const tracked = await Promise.all(
    ignored.map((folder) => git(root, ['--literal-pathspecs', 'ls-files', '--', folder])),
  );
  return ignored.filter((_, index) => tracked[index] === '').map((folder) => folder.slice(0, -1));
}
