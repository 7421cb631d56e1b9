import { expect, test } from 'vitest';
import { git } from '../git/project.ts';
import { gitLoop } from './git-loop.ts';

const subjectOf = (loop, branch) => git(loop.dir, 'log', '-1', '--format=%s', branch);

test('the loop pauses before it would land and commit on a branch that the user has switched to', async () => {
  const a = (turn) => {
    git(loop.dir, 'checkout', '-b', 'release');
    turn.write({ 'a.txt': '' });
  };
  const loop = await gitLoop({ a: {} }, { isolate: true, commit: true, roles: { a } });
  await loop.reaches('paused', { detail: 'the git branch changed from main to release' });
  expect(loop.read('a.txt')).toBeUndefined();
  git(loop.dir, 'checkout', 'main');
  await loop.ask('resume');
  await loop.reaches('completed');
  await expect.poll(() => subjectOf(loop, 'main')).toBe('a');
  expect(subjectOf(loop, 'release')).not.toBe('a');
});

test.each([
  ['Create the branch release.', { commit: expect.any(String) }],
  ['Write a.txt.', { skipped: 'the git branch changed from main to release' }],
])('in place, a commit goes to another branch only if a task asked for it: %s', async (description, commit) => {
  const a = (turn) => {
    git(turn.folder, 'checkout', '-B', 'release');
    turn.write({ 'a.txt': '' });
  };
  const loop = await gitLoop({ a: { description } }, { commit: true, roles: { a } });
  await expect.poll(() => loop.log.refresh().state.nodes.get('a').commit).toMatchObject(commit);
});
