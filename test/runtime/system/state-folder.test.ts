import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findProject } from '../../../runtime/system/project.ts';
import { createStateFolder } from '../../../runtime/system/state-folder.ts';
import { gitProject, tempFolder } from '../../support/cli.ts';
import { read } from '../../support/runs.ts';

const git = (cwd, ...args) =>
  execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@b', ...args], { cwd, encoding: 'utf8', stdio: 'pipe' });

function committed() {
  const root = gitProject();
  git(root, 'commit', '--allow-empty', '-qm', 'first');
  return root;
}

function worktree() {
  const root = join(tempFolder(), 'linked');
  git(committed(), 'worktree', 'add', '-q', root);
  return root;
}

function withOldStateFolder() {
  const root = committed();
  mkdirSync(join(root, '.lmas'));
  writeFileSync(join(root, '.lmas/.gitignore'), '*\n');
  return root;
}

test.each([
  ['a repository', committed, '.lmas'],
  ['a linked worktree', worktree, '.lmas'],
  ['a project that 0.1.0 was used in', withOldStateFolder, '.lmas'],
  ['a folder that the user named', committed, 'var/my [state]'],
])('the state folder survives git clean and git stash, and is never added, in %s', (_, makeProject, name) => {
  const root = makeProject();
  createStateFolder(join(root, name));
  writeFileSync(join(root, name, 'log'), 'kept');

  git(root, 'clean', '-fdx');
  writeFileSync(join(root, 'work'), '');
  git(root, 'stash', '-a');
  expect(read(root, name, 'log')).toBe('kept');
  git(root, 'stash', 'pop');
  git(root, 'add', '-A');
  expect(git(root, 'status', '--porcelain')).toBe('A  work\n');
  expect(findProject(join(root, name)).root).toBe(root);
});

test('git add works after the project is renamed, and after its repository is made anew', () => {
  const root = `${committed()}-renamed`;
  createStateFolder(join(root.replace(/-renamed$/, ''), '.lmas'));
  renameSync(root.replace(/-renamed$/, ''), root);
  git(root, 'clean', '-fdx');
  expect(existsSync(join(root, '.lmas'))).toBe(true);

  rmSync(join(root, '.git'), { recursive: true });
  git(root, 'init');
  git(root, 'add', '-A');
  expect(git(root, 'status', '--porcelain')).toBe('');
});

test("the user's own exclusions are kept, and ours is added once", () => {
  const root = gitProject();
  writeFileSync(join(root, '.git/info/exclude'), 'mine');
  createStateFolder(join(root, '.lmas'));
  createStateFolder(join(root, '.lmas'));
  expect(read(root, '.git/info/exclude')).toBe('mine\n/.lmas/\n');
});
