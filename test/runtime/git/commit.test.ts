import { chmodSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { gitProject } from '../../support/cli.ts';
import { commit, git, write } from './project.ts';
import { everyStep, killedAt, LINES, spanOf, workspacesAt } from './workspaces.ts';

function usersProject(files) {
  const root = gitProject();
  git(root, 'config', 'user.name', 'The User');
  git(root, 'config', 'user.email', 'user@example.com');
  if (files) commit(root, files);
  return workspacesAt(root);
}

test("a commit holds the node's change alone, and staged and unstaged edits to the same file stay apart", async () => {
  const { root, project } = usersProject({ a: LINES, gone: '', '.gitattributes': '*.txt text eol=crlf\n' });
  const staged = LINES.replace('one', 'staged');
  write(root, { a: staged });
  git(root, 'add', 'a');
  write(root, { a: `${staged}unstaged\n`, untracked: '', scratch: '' });
  const span = await spanOf(project, () => {
    write(root, { a: `${staged.replace('four', 'node')}unstaged\n`, 'new.txt': 'node\r\n', 'new.bin': '\0' });
    for (const path of ['gone', 'scratch']) rmSync(join(root, path));
  });
  expect(await project.commit('n', span, '# Add it\n\nWhy.')).toEqual({ commit: git(root, 'rev-parse', 'main') });
  expect(git(root, 'show', '--name-status', '--no-renames', '--format=%an %cn %B')).toBe(
    'The User The User # Add it\n\nWhy.\n\n\nM\ta\nD\tgone\nA\tnew.bin\nA\tnew.txt',
  );
  expect([git(root, 'show', 'HEAD:a'), git(root, 'show', ':a')]).toEqual(
    [LINES, staged].map((text) => text.replace('four', 'node').trim()),
  );
  expect([git(root, 'status', '--short'), git(root, 'cat-file', '-s', 'HEAD:new.txt')]).toEqual([
    'MM a\n?? untracked',
    '5',
  ]);
});

test('a change that builds on uncommitted work, or changes nothing, is not committed', async () => {
  const { root, project } = usersProject({ a: 'one\n' });
  const head = git(root, 'rev-parse', 'HEAD');
  write(root, { a: 'user\n' });
  const span = await spanOf(project, () => write(root, { a: 'node\n' }));
  expect(await project.commit('n', span, 'x')).toEqual({ skipped: 'it builds on work that is not committed' });
  expect(await project.commit('m', { ...span, after: span.before }, 'x')).toEqual({
    skipped: expect.stringContaining('nothing'),
  });
  expect([git(root, 'rev-parse', 'HEAD'), git(root, 'diff', '--cached')]).toEqual([head, '']);
});

test.each([
  ['moved', { moved: LINES }],
  ['added to another file', { a: `mine\n${LINES}` }],
])("the user's untracked file is not committed when it is %s", async (_, written) => {
  const { root, project } = usersProject({ a: 'mine\n' });
  write(root, { notes: LINES });
  const span = await spanOf(project, () => {
    rmSync(join(root, 'notes'));
    write(root, written);
  });
  expect(await project.commit('n', span, 'x')).toEqual({ skipped: 'it builds on work that is not committed' });
});

test('a commit is signed if the user signs, even the first', async () => {
  const { root, project } = usersProject();
  const signer = `#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\nprintf -- '-----BEGIN PGP SIGNATURE-----\\n'\n`;
  write(root, { '.git/sign': signer });
  chmodSync(join(root, '.git/sign'), 0o755);
  git(root, 'config', 'commit.gpgSign', 'yes');
  git(root, 'config', 'gpg.program', join(root, '.git/sign'));
  await project.commit('n', await spanOf(project, () => write(root, { a: 'node' })), 'First');
  expect(git(root, 'cat-file', 'commit', 'main')).toContain('gpgsig');
});

test('a lock that stops the commit is named', async () => {
  const { root, project } = usersProject({ a: 'one' });
  const span = await spanOf(project, () => write(root, { a: 'two', '.git/index.lock': '' }));
  expect(await project.commit('n', span, 'x')).toEqual({ skipped: expect.stringContaining('.git/index.lock') });
});

test('a commit that is killed at any step is made once', async () => {
  const { root, project } = usersProject({ a: '' });
  const steps = await everyStep(async (step) => {
    const span = await spanOf(project, () => write(root, { [`file-${step}`]: 'node' }));
    const fired = await killedAt(step, () => project.commit(`${step}`, span, 'x'), 'commit-step');
    expect(await project.commit(`${step}`, span, 'x')).toEqual({ commit: git(root, 'rev-parse', 'HEAD') });
    expect([git(root, 'rev-list', '--count', 'HEAD'), git(root, 'status', '--short')]).toEqual([`${step + 1}`, '']);
    return fired;
  });
  expect(steps).toBe(3);
});
