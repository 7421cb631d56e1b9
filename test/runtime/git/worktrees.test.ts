import { chmodSync, cpSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { findProject } from '../../../runtime/system/project.ts';
import { tempFolder } from '../../support/cli.ts';
import { commit, git, write } from './project.ts';
import { committedProject, everyStep, filesIn, gitState, killedAt, nodeWith, workspacesAt } from './workspaces.ts';

const nothing = () => {};

afterEach(() => vi.unstubAllEnvs());

test("a folder holds the user's uncommitted work, which no git command there can take away", async () => {
  const loop = committedProject({ a: 'one' });
  git(loop.root, 'tag', 'v1');
  git(loop.root, 'branch', 'other');
  write(loop.root, { a: 'stashed' });
  git(loop.root, 'stash');
  write(loop.root, { a: 'dirty', untracked: 'mine', '.git/hooks/post-checkout': '#!/bin/sh\nexit 1\n' });
  chmodSync(join(loop.root, '.git/hooks/post-checkout'), 0o755);
  const state = gitState(loop.root);
  const node = await nodeWith(loop, 'a', (folder) => {
    expect(git(folder, 'describe', '--tags')).toMatch(/^v1-1-/);
    git(folder, 'stash', '--include-untracked');
    expect(() => git(folder, 'stash', 'pop')).toThrow('No stash entries');
    git(folder, 'reset', '--hard');
    git(folder, 'clean', '-fdx');
    git(folder, 'branch', '--force', 'other', 'HEAD');
    git(folder, 'config', 'user.name', 'Agent');
  });
  expect([node.work.after, gitState(loop.root)]).toEqual([node.work.before, state]);
  expect([node.folder.startsWith(loop.root), findProject(node.folder).root]).toEqual([false, loop.root]);
});

test('nodes that start together get folders and numbers of their own, whatever locks the user holds', async () => {
  const loop = committedProject({ a: 'one' });
  write(loop.root, { '.git/index.lock': '' });
  const nodes = await Promise.all(
    [...'abcd'].map((name) => nodeWith(loop, name, (folder) => write(folder, { a: name }))),
  );
  expect(nodes.map(({ tree }) => tree.environment({}).LMAS_WORKTREE).sort()).toEqual([...'1234']);
  expect(await Promise.all(nodes.map(async ({ work }) => `${await loop.project.read(work.after, 'a')}`))).toEqual([
    ...'abcd',
  ]);
  const again = await loop.workspaces.acquire('b', nodes[1].work.before, []);
  expect([again.folder, filesIn(again.folder)]).toEqual([nodes[1].folder, { a: 'b' }]);
});

test('search paths that lead into the project, by any name, lead into the worktree', async () => {
  const [loop, link] = [committedProject({ a: '' }), join(tempFolder(), 'link')];
  const { root } = loop;
  symlinkSync(root, link);
  symlinkSync(tempFolder(), join(root, '.venv'));
  const { tree, folder } = await nodeWith(loop, 'a', nothing);
  const env = { PYTHONPATH: `${root}:${link}/:${link}/src:${root}-2:src:`, PATH: `${root}/.venv/bin:/bin` };
  expect(tree.environment(env)).toEqual({
    PYTHONPATH: `${folder}:${folder}:${folder}/src:${root}-2:src:`,
    PATH: `${folder}/.venv/bin:/bin`,
    LMAS_WORKTREE: '1',
  });
});

test('a reused folder has nothing of the last node but dependencies, and that work is still kept', async () => {
  const loop = committedProject({ '.gitignore': 'node_modules\n', a: 'one', 'src/b': 'one' });
  const first = await nodeWith(loop, 'a', (folder) => {
    git(folder, 'update-index', '--skip-worktree', 'a');
    git(folder, 'switch', '--quiet', '--create', 'mine');
    rmSync(join(folder, 'src'), { recursive: true });
    symlinkSync(join(loop.root, 'src'), join(folder, 'src'));
    write(folder, {
      a: 'hidden',
      '.gitignore': 'node_modules\nout\n',
      out: '',
      new: 'new',
      'node_modules/x': 'installed',
    });
    write(git(folder, 'rev-parse', '--absolute-git-dir'), { 'index.lock': '', 'rebase-merge/onto': '' });
  });
  await loop.workspaces.release('a');
  const second = await nodeWith(loop, 'b', nothing);
  expect([second.folder, second.work.after]).toEqual([first.folder, first.work.before]);
  expect(filesIn(second.folder)).toEqual({ ...filesIn(loop.root), 'node_modules/x': 'installed' });
  expect(git(second.folder, 'status', '--short', '--branch')).toBe('## HEAD (no branch)');

  await loop.workspaces.removeAll();
  git(loop.root, 'gc', '--quiet', '--prune=now');
  expect(await loop.project.patch(first.work.before, first.work.after)).toContain('+hidden');
});

test('a start that is killed at any step is finished by the next call', async () => {
  const loop = committedProject({ a: 'one' });
  const start = async (node, step) => {
    write(loop.root, { a: `${node} ${step}` });
    const base = await loop.project.snapshot();
    const fired = await killedAt(step, () => loop.workspaces.acquire(node, base, []));
    expect(await (await loop.workspaces.acquire(node, base, [])).snapshot()).toBe(base);
    await loop.workspaces.release(node);
    return fired;
  };
  const steps = await everyStep(async (step) => {
    await loop.workspaces.removeAll();
    return (await start('new', step)) && start('reusing', step);
  });
  expect(steps).toBe(2);
});

test("a folder that has vanished is built again from the node's snapshot", async () => {
  const loop = committedProject({ a: 'one' });
  const node = await nodeWith(loop, 'a', (folder) => write(folder, { a: 'two', 'b.bin': '\0' }));
  rmSync(join(node.folder, '.git'));
  expect(await node.tree.snapshot()).toBe(node.work.after);
  rmSync(node.folder, { recursive: true });
  await expect(node.tree.snapshot()).rejects.toThrow(node.folder);
  const again = await loop.workspaces.acquire('a', node.work.after, []);
  expect([again.folder, filesIn(again.folder)]).toEqual([node.folder, { a: 'two', 'b.bin': '\0' }]);
  expect(await node.land()).toEqual({ landed: node.work });
});

test("a moved project keeps its folders, and a copy's cleanup leaves them alone", async () => {
  const loop = committedProject({ a: 'one' });
  const { folder, work } = await nodeWith(loop, 'a', (folder) => write(folder, { a: 'two' }));
  const [moved, copy] = [join(tempFolder(), 'a "b" c'), tempFolder()];
  cpSync(loop.root, copy, { recursive: true });
  await workspacesAt(copy).workspaces.removeAll();
  renameSync(loop.root, moved);
  const tree = await workspacesAt(moved).workspaces.acquire('a', work.after, []);
  expect([tree.folder, findProject(folder).root, git(folder, 'diff', '--name-only', 'HEAD~')]).toEqual([
    folder,
    moved,
    'a',
  ]);
  await tree.land('a', work, { outputs: [], onlyOverlap: false });
  expect(filesIn(moved)).toEqual({ a: 'two' });
});

test('ignored host config is always copied, and other ignored files only if they are listed', async () => {
  const [loop, shared] = [committedProject({ 'app/a': '' }), tempFolder()];
  const config = {
    'app/opencode.jsonc': 'deny',
    '.opencode/agent/a.md': '',
    '.claude/settings.local.json': '',
    '.codex/config.toml': '',
  };
  const listed = { '.env': 'KEY=1', 'data/small/a.csv': '', 'certs/x/a.pem': '' };
  const others = { 'data/huge/a': '', 'certs/x/b': '', 'node_modules/x/a.pem': '', '.claude/worktrees/a/a': '' };
  const ignored = 'opencode.json*\n.opencode\n.claude\n.codex\n.env\ndata\ncerts\nnode_modules\n';
  write(loop.root, { ...config, ...listed, ...others, '.git/info/exclude': ignored });
  write(shared, { 'opencode.json': 'deny' });
  symlinkSync(join('..', shared.split('/').at(-1), 'opencode.json'), join(loop.root, 'opencode.json'));
  const node = await nodeWith(loop, 'a', nothing, ['./.env', 'data/small/', '**/*.pem', 'missing', '../outside']);
  const link = { 'opencode.json': `-> ${shared}/opencode.json` };
  expect([filesIn(node.folder), node.work.after]).toEqual([
    { 'app/a': '', ...config, ...listed, ...link },
    node.work.before,
  ]);

  write(node.folder, { 'app/opencode.jsonc': 'allow' });
  await loop.workspaces.release('a');
  expect(filesIn((await nodeWith(loop, 'b', nothing)).folder)).toEqual({ 'app/a': '', ...config, ...link });
});

test('setup is needed again for another command or lockfile, or when what it made is gone', async () => {
  const loop = committedProject({ '.gitignore': 'node_modules\n*.gen\n', 'app/package-lock.json': '1' });
  const { tree, folder } = await nodeWith(loop, 'a', nothing);
  expect(await tree.beginSetup('npm ci')).toBe(true);
  write(folder, { 'node_modules/x': '', 'client.gen': '' });
  await tree.endSetup('npm ci');
  await loop.workspaces.release('a');
  await nodeWith(loop, 'b', nothing);
  expect([await tree.beginSetup('npm ci'), await tree.beginSetup('pnpm i')]).toEqual([false, true]);
  // That run has not passed, and may have removed what the first had made.
  expect(await tree.beginSetup('npm ci')).toBe(true);
  await tree.endSetup('npm ci');
  write(folder, { 'app/package-lock.json': '2', 'own.gen': '' });
  expect(await tree.beginSetup('npm ci')).toBe(true);
  await tree.endSetup('npm ci');
  await loop.workspaces.release('b');
  expect(Object.keys(filesIn(folder)).filter((path) => path.endsWith('.gen'))).toEqual(['client.gen']);
  rmSync(join(folder, 'node_modules'), { recursive: true });
  expect(await tree.beginSetup('npm ci')).toBe(true);
});

test.each([
  [undefined, nothing],
  ['the project is not a git repository', (root) => rmSync(join(root, '.git'), { recursive: true })],
  ['the project is a sparse checkout', (root) => git(root, 'sparse-checkout', 'init')],
  [
    'the project has submodules',
    (root) => [git(root, 'init', '--quiet', 'lib'), commit(join(root, 'lib')), commit(root)],
  ],
  ['git is not installed', (root) => vi.stubEnv('PATH', root)],
  [
    'git 2.9.5 is older than 2.32',
    (root) => {
      write(root, { git: '#!/bin/sh\necho git version 2.9.5\n' });
      chmodSync(join(root, 'git'), 0o755);
      vi.stubEnv('PATH', root);
    },
  ],
])('the reason to work in place is: %s', async (reason, change) => {
  const { root, workspaces } = committedProject({ a: '' });
  change(root);
  expect(await workspaces.whyNotIsolated()).toBe(reason);
});

test('a merge that the user is in the middle of is reported', async () => {
  const { root, project } = committedProject({ a: 'one' });
  git(root, 'branch', 'other');
  commit(root, { a: 'main' });
  git(root, 'switch', '--quiet', 'other');
  commit(root, { a: 'other' });
  expect(await project.unfinishedOperation()).toBeUndefined();
  expect(() => git(root, 'merge', 'main')).toThrow();
  expect(await project.unfinishedOperation()).toBe('merge');
});
