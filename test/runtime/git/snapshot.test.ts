import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { openReviewWorkspace } from '../../../runtime/git/workspaces.ts';
import { isSecretFile } from '../../../runtime/secrets.ts';
import { gitProject, tempFolder } from '../../support/cli.ts';
import { commit, git, write } from './project.ts';

const treeAt = (root, exclude = [], logDir = tempFolder()) =>
  openReviewWorkspace({ root, stateDir: logDir }, logDir, exclude);

async function diffOf(tree, edit) {
  const before = await tree.snapshot();
  edit();
  return tree.diff(before, await tree.snapshot());
}

afterEach(() => vi.useRealTimers());

test('the diff holds only what changed in a tree that was already dirty, and git is left as it was', async () => {
  const root = gitProject();
  commit(root, { 'a.txt': 'one\n', 'b.txt': 'one\n', 'gone.txt': 'bye\n', '.gitattributes': '*.txt -diff\n' });
  write(root, { 'a.txt': 'dirty\n', 'old.txt': 'untracked\n' });
  const repository = () => [
    readFileSync(join(root, '.git/index')),
    readdirSync(join(root, '.git'), { recursive: true }),
  ];
  const untouched = repository();

  const { changes, patch } = await diffOf(treeAt(root), () => {
    write(root, { 'a.txt': 'two\n', 'b.txt': 'three\n', 'src/né w\n.txt': 'new\n' });
    rmSync(join(root, 'gone.txt'));
  });

  expect(changes.map(({ status, path }) => `${status} ${path}`)).toEqual([
    'modified a.txt',
    'modified b.txt',
    'deleted gone.txt',
    'added src/né w\n.txt',
  ]);
  for (const lines of ['-dirty\n+two\n', '-one\n+three\n', '-bye\n', '+new\n']) expect(patch).toContain(lines);
  expect(repository()).toEqual(untouched);
});

test('the hash follows content and mode, not commits, ignored files or excluded paths', async () => {
  const root = gitProject();
  const tree = treeAt(root, ['PLAN.md', join(root, 'notes')]);
  write(root, { 'a.sh': 'true\n', '.gitignore': 'out/\n' });
  const first = await tree.snapshot();
  commit(root, { 'PLAN.md': 'plan', 'notes/a': 'note', 'out/a': 'built' });
  expect(await tree.snapshot()).toBe(first);
  chmodSync(join(root, 'a.sh'), 0o755);
  expect(await tree.changes(first, await tree.snapshot())).toEqual([{ path: 'a.sh', status: 'modified' }]);
});

test('the copies that a conflict, an undo or an editor makes of a secret file are secret too', () => {
  const paths = ['prod.env~lmas-task', 'keys/id_rsa~before', 'server.key~', 'notes.txt~lmas-task'];
  expect(paths.map(isSecretFile)).toEqual([true, true, true, false]);
});

test('a review names secret, binary and large files and never copies them, and a link is not followed', async () => {
  const root = gitProject();
  const logDir = tempFolder();
  const tree = treeAt(root, [], logDir);
  const { changes, patch } = await diffOf(tree, () =>
    write(root, { 'app/.env.local': 'KEY=hunter2', 'a.bin': 'a\0b', 'big.txt': 'x'.repeat(2 ** 20 + 1) }),
  );
  expect(changes.map((change) => change.withheld)).toEqual(['binary', 'secret', 'large']);
  expect(patch).toBe('');
  expect(existsSync(join(logDir, 'kept/copies'))).toBe(false);

  const linked = await diffOf(tree, () => symlinkSync('app/.env.local', join(root, 'link')));
  expect(linked.patch).toContain('+app/.env.local');
  expect(linked.patch).not.toContain('hunter2');
});

test('an edit is seen even if it keeps the size and the mtime and git is told to overlook it', async () => {
  const root = gitProject();
  commit(root, { 'a.txt': 'one\n' });
  git(root, 'update-index', '--assume-unchanged', 'a.txt');
  utimesSync(join(root, 'a.txt'), 1, 1);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000 });
  const { patch } = await diffOf(treeAt(root), () => {
    write(root, { 'a.txt': 'two\n' });
    utimesSync(join(root, 'a.txt'), 1, 1);
  });
  expect(patch).toContain('+two');
});

test('a nested repository, and a file that becomes a folder, are followed', async () => {
  const root = gitProject();
  git(root, 'init', '--quiet', 'lib');
  commit(join(root, 'lib'), { 'a.txt': 'one\n' });
  commit(root, { thing: 'file\n' });
  const { patch } = await diffOf(treeAt(root), () => {
    rmSync(join(root, 'thing'));
    write(root, { 'lib/a.txt': 'two\n', 'thing/inside': 'folder\n' });
  });
  for (const lines of ['-one\n+two\n', '-file\n', '+folder\n']) expect(patch).toContain(lines);
});

test('outside git the changed files are named, with no patch', async () => {
  const root = tempFolder();
  write(root, { 'a.txt': 'one' });
  const tree = treeAt(root, [], join(root, 'state'));
  const diff = await diffOf(tree, () => write(root, { 'a.txt': 'two', 'node_modules/x': 'installed' }));
  expect(diff).toEqual({ changes: [{ path: 'a.txt', status: 'modified' }], patch: undefined });
  expect(await tree.status()).toEqual({ uncommitted: [] });
});

test('branch, HEAD and uncommitted paths, before and after the first commit', async () => {
  const root = gitProject();
  const facts = () =>
    treeAt(root)
      .status()
      .then(({ branch, head, uncommitted }) => [branch, head, uncommitted]);
  write(root, { 'src/a b.txt': 'one' });
  expect(await facts()).toEqual(['main', undefined, ['src/a b.txt']]);
  commit(root);
  git(root, 'checkout', '--quiet', '--detach');
  expect(await facts()).toEqual([undefined, git(root, 'rev-parse', 'HEAD'), []]);
});

test('the committed snapshot leaves out staged, unstaged and untracked work', async () => {
  const root = gitProject();
  const tree = treeAt(root);
  commit(root, { 'a.txt': 'one\n', 'same.txt': 'one\n', 'a.bin': 'a\0b', '.env': 'KEY=1' });
  const clean = await tree.snapshot();
  write(root, { 'a.txt': 'two\n', 'staged.txt': '', 'new/untracked.txt': '' });
  git(root, 'rm', '--quiet', 'a.bin', '.env');
  git(root, 'add', 'staged.txt');
  expect(await tree.snapshotAsCommitted()).toBe(clean);
});

test('work in a submodule or a nested repository is uncommitted until the outer repository has it', async () => {
  const root = gitProject();
  const [tree, lib] = [treeAt(root), join(root, 'lib')];
  git(root, 'init', '--quiet', 'lib');
  commit(lib, { 'a.txt': 'one\n', 'gone.txt': 'bye\n', 'same.txt': 'same\n' });
  commit(root);
  rmSync(join(lib, 'gone.txt'));
  commit(lib);
  git(root, 'init', '--quiet', 'new');
  write(root, { 'lib/a.txt': 'two\n', 'lib/b.txt': 'untracked\n', 'new/c.txt': 'nested\n' });
  const { changes, patch } = await tree.diff(await tree.snapshotAsCommitted(), await tree.snapshot());
  expect(changes.map(({ path }) => path)).toEqual(['lib/a.txt', 'lib/b.txt', 'lib/gone.txt', 'new/c.txt']);
  for (const lines of ['-one\n+two\n', '-bye\n']) expect(patch).toContain(lines);
});

test('a linked worktree is diffed against its own commit', async () => {
  const [main, root] = [gitProject(), join(tempFolder(), 'linked')];
  commit(main, { 'a.txt': 'one\n' });
  git(main, 'worktree', 'add', '--quiet', root);
  write(root, { 'a.txt': 'two\n' });
  const tree = treeAt(root);
  const { patch } = await tree.diff(await tree.snapshotAsCommitted(), await tree.snapshot());
  expect(patch).toContain('-one\n+two\n');
});

test('a tree has the same hash whether its files are read or remembered', async () => {
  const root = gitProject();
  const tree = treeAt(root);
  write(root, { 'a,b.txt': 'one', '.env': 'KEY=1', ['__proto__']: 'two' });
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000 });
  expect(await tree.snapshot()).toBe(await tree.snapshot());
});
