import { appendFileSync, chmodSync, existsSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempFolder } from '../../support/cli.ts';
import { commit, git, write } from './project.ts';
import { committedProject, everyStep, filesIn, killedAt, LINES, spanOf, workspacesAt } from './workspaces.ts';

const OVER_BUDGET = Buffer.alloc(17 * 2 ** 20, 1);

test.each([
  ['stash', '--include-untracked'],
  ['reset', '--hard'],
  ['checkout', '.'],
  ['clean', '-fdx', '--exclude=.lmas'],
])('undo brings back what git %s %s took, binary, secret and ignored files too', async (...command) => {
  const { root, logDir, project } = committedProject({
    'a.txt': 'one\n',
    'a.bin': 'a\0',
    '.gitignore': '*.db\nnode_modules\n',
  });
  write(root, { 'staged.txt': 'staged\n' });
  git(root, 'add', 'staged.txt');
  write(root, { 'a.txt': 'mine\n', 'a.bin': 'b\0', 'new/.env': 'KEY=1', 'data/my.db': 'rows' });
  const mine = filesIn(root);
  await project.keepIgnored();
  const span = await spanOf(project, () => git(root, ...command));
  expect(filesIn(root)).not.toEqual(mine);
  // As 0.1.0's cleanup does.
  rmSync(join(logDir, 'snapshots'), { recursive: true, force: true });

  expect(await project.undo('n', span, await project.missingIgnored())).toMatchObject({ notRestored: [] });
  expect(filesIn(root)).toEqual(mine);
});

test('dependencies and build output are not kept, and a second keeping refreshes copies and forgets no file', async () => {
  const { root, project } = committedProject({ '.gitignore': 'node_modules\ndist\n*.db\n' });
  write(root, { 'node_modules/x/a.js': '', 'dist/a.js': '', 'a.db': 'old', 'b.db': '' });
  await project.keepIgnored();
  rmSync(join(root, 'b.db'));
  write(root, { 'a.db': 'new' });
  await project.keepIgnored();
  const span = await spanOf(project, () => git(root, 'clean', '-fdx', '--exclude=.lmas'));
  expect(await project.missingIgnored()).toEqual(['a.db', 'b.db']);
  await project.undo('n', span, ['a.db']);
  expect(filesIn(root)['a.db']).toBe('new');
});

test('undo keeps later edits, follows a rename, and does nothing a second time', async () => {
  const { root, project } = committedProject({ 'a.txt': LINES, 'b.txt': `b\n${LINES}`, 'private.txt': 'one\n' });
  chmodSync(join(root, 'private.txt'), 0o600);
  const span = await spanOf(project, () =>
    write(root, { 'a.txt': LINES.replace('one', 'node'), 'b.txt': `node\n${LINES}`, 'private.txt': '', 'x/y/new': '' }),
  );
  appendFileSync(join(root, 'a.txt'), 'later\n');
  renameSync(join(root, 'b.txt'), join(root, 'c.txt'));

  await project.undo('n', span, []);
  expect(filesIn(root)).toEqual({ 'a.txt': `${LINES}later\n`, 'c.txt': `b\n${LINES}`, 'private.txt': 'one\n' });
  expect([existsSync(join(root, 'x')), statSync(join(root, 'private.txt')).mode & 0o777]).toEqual([false, 0o600]);
  write(root, { 'x/y/new': '' });
  expect(await project.undo('n', span, [])).toMatchObject({ notRestored: [] });
  expect(existsSync(join(root, 'x/y/new'))).toBe(true);
});

test('a conflict writes nothing', async () => {
  const { root, project } = committedProject({ 'a.txt': 'one\n', 'b.txt': 'one\n' });
  const span = await spanOf(project, () => write(root, { 'a.txt': 'node\n', 'b.txt': 'node\n' }));
  write(root, { 'b.txt': 'user\n' });
  expect(await project.undo('n', span, [])).toEqual({ conflicts: ['b.txt'] });
  expect(filesIn(root)).toEqual({ 'a.txt': 'node\n', 'b.txt': 'user\n' });
});

test("undo leaves the user's files alone when the node only changed what git ignores", async () => {
  const { root, project } = committedProject({ '.gitignore': 'node_modules\n.env\n' });
  write(root, { 'node_modules/a.js': 'installed', '.env': 'KEY=1', 'notes.txt': 'mine' });
  const mine = filesIn(root);
  await project.keepIgnored();
  const span = await spanOf(project, () => write(root, { '.gitignore': 'notes.txt\n' }));
  expect(await project.undo('n', span, [])).toMatchObject({ notRestored: [] });
  expect(filesIn(root)).toEqual(mine);
});

test('beyond the budget a deleted file comes back, and one edited in place is named unless it is committed', async () => {
  const { root, project } = committedProject({ 'committed.bin': OVER_BUDGET });
  const deleted = Buffer.concat([OVER_BUDGET, Buffer.from('d')]);
  write(root, { 'deleted.bin': deleted, 'edited.bin': Buffer.concat([OVER_BUDGET, Buffer.from('e')]) });
  const span = await spanOf(project, () => {
    expect(statSync(join(root, 'deleted.bin')).nlink).toBe(1 + 1);
    rmSync(join(root, 'deleted.bin'));
    write(root, { 'edited.bin': 'node', 'committed.bin': 'node' });
  });
  expect(await project.undo('n', span, [])).toMatchObject({ notRestored: ['edited.bin'] });
  expect(readFileSync(join(root, 'deleted.bin')).equals(deleted)).toBe(true);
  expect(readFileSync(join(root, 'committed.bin')).equals(OVER_BUDGET)).toBe(true);
  expect(readFileSync(join(root, 'edited.bin'), 'utf8')).toBe('node');
});

test('a committed file that was never copied comes back after later commits', async () => {
  const files = Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`src/${n}.txt`, `${n}\n`]));
  const { root, logDir, project } = committedProject(files);
  const span = await spanOf(project, () => {
    expect(existsSync(join(logDir, 'kept/copies'))).toBe(false);
    rmSync(join(root, 'src'), { recursive: true });
    commit(root);
  });
  await project.undo('n', span, []);
  expect(filesIn(root)).toEqual(files);
});

test('an undo that is killed at any step is finished by the next call, outside git too', async () => {
  const { root, project } = workspacesAt(tempFolder());
  const mine = { edited: 'one\n', deleted: 'one\n', 'folder/a': 'one\n' };
  write(root, mine);
  const steps = await everyStep(async (step) => {
    const span = await spanOf(project, () => {
      for (const path of ['deleted', 'folder']) rmSync(join(root, path), { recursive: true });
      write(root, { edited: 'two\n', 'new/added': '', folder: 'now a file' });
    });
    const fired = await killedAt(step, () => project.undo(`n${step}`, span, []));
    expect(await workspacesAt(root).project.undo(`n${step}`, span, [])).toMatchObject({ notRestored: [] });
    expect(filesIn(root)).toEqual(mine);
    return fired;
  });
  expect(steps).toBe(14);
});
