import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cleanUp } from '../../../plugin/commands/loop-cleanup.ts';
import { prune } from '../../../plugin/commands/prune.ts';
import { lmas } from '../../support/cli.ts';
import { git, write } from '../git/project.ts';
import { gitLoop, held } from './git-loop.ts';

const LINES = '1\n2\n3\n4\n5\n6\n7\n';
const USERS = { 'old.txt': 'edited\n', 'photo.bin': Buffer.from([0, 255, 1]), '.env': 'KEY=secret\n' };

function withUsersWork(...command) {
  const a = (turn) => {
    if (turn.count === 1) git(turn.folder, ...command);
    turn.write({ 'a.txt': '' });
  };
  return gitLoop(
    { a: {} },
    { files: { 'old.txt': 'old\n', '.gitignore': '.env\n' }, before: (dir) => write(dir, USERS), roles: { a } },
  );
}

test.each([
  ['stash', '-a'],
  ['reset', '--hard'],
  ['clean', '-fdx'],
])("git %s %s pauses the loop, and undo brings the user's work back", async (...command) => {
  const loop = await withUsersWork(...command);
  await loop.reaches('paused', { next: { command: 'undo', node: 'a' } });
  expect(await loop.ask('undo', { node: 'a' })).toMatch(
    /^Undid a in .*\.\nThe files as they were, .* are in \.lmas\/loops\/.*\/saved\//,
  );
  for (const [path, content] of Object.entries(USERS))
    expect(readFileSync(`${loop.dir}/${path}`)).toEqual(Buffer.from(content));
  expect([loop.read('a.txt'), loop.statuses()]).toEqual([undefined, { a: 'NEW' }]);
  await loop.ask('resume');
  await loop.reaches('completed');
});

test("undo names and saves the user's edit from while the node slept, and neither prune nor cleanup deletes it", async () => {
  const job = held();
  const a = (turn) => (turn.count === 1 ? turn.start(job.command) : undefined);
  const loop = await gitLoop({ a: {} }, { files: { notes: 'old\n' }, roles: { a } });
  await loop.until('a', 'sleeping');
  loop.write({ notes: 'mine\n' });
  job.release();
  await loop.reaches('completed');
  expect(await loop.ask('undo', { node: 'a' })).toMatch(/^Undid a in notes\.\n.*any edit that you made.*Cleanup keeps/);
  expect(loop.read('notes')).toBe('old\n');

  const { project } = loop.driver;
  await expect.poll(() => loop.log.refresh().isFinished).toBe(true);
  expect((await prune(project, { olderThan: -60_000 })).kept).toMatchObject([{ id: loop.log.id }]);
  const { saved } = await cleanUp(project, false, async () => {});
  expect(saved.map((folder) => readFileSync(`${folder}/notes`, 'utf8'))).toEqual(['mine\n']);
});

test('cleanup saves the way back to work that a node took away', async () => {
  const loop = await withUsersWork('checkout', '.');
  await loop.reaches('paused');
  const { saved } = await cleanUp(loop.driver.project, false, async () => {});
  execFileSync('git', ['apply', saved[0]], { cwd: loop.dir });
  expect(loop.read('old.txt')).toBe('edited\n');
});

test.each([false, true])(
  'undo takes back one node alone, marks its dependants and refuses a conflict (isolate: %s)',
  async (isolate) => {
    const replace = (from, to) => (turn) => turn.write({ list: turn.read('list').replace(from, to) });
    const roles = { a: replace('1', 'a'), b: replace('7', 'b'), c: replace('4', 'c') };
    const loop = await gitLoop(
      { a: {}, b: {}, c: {} },
      { isolate, files: { list: LINES }, roles, edges: [{ from: 'a', to: 'b' }] },
    );
    await loop.reaches('completed');
    const { stdout } = await lmas(loop.dir, ['loop', 'diff', 'b'], { stripFinalNewline: false });
    expect(stdout.match(/^[-+]\w$/gm)).toEqual(['-7', '+b']);
    execFileSync('git', ['apply', '--check', '--reverse', '-C1'], { cwd: loop.dir, input: stdout, stdio: 'pipe' });

    loop.write({ list: loop.read('list').replace('c', 'mine') });
    await expect(loop.ask('undo', { node: 'c' })).rejects.toThrow(
      'Nothing was undone: later edits conflict with taking back c in list.',
    );
    expect(loop.view().status).toBe('completed');
    expect((await lmas(loop.dir, ['loop', 'undo', 'a'])).exitCode).toBe(0);
    expect([loop.read('list'), loop.statuses()]).toEqual([
      '1\n2\n3\nmine\n5\n6\nb\n',
      { a: 'SKIP', b: 'SKIP', c: 'DONE' },
    ]);
    expect(loop.view()).toMatchObject({ status: 'incomplete', next: { command: 'retry', node: 'a' } });
  },
);
