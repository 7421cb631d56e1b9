import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cleanUp, describeCleanup } from '../../../plugin/commands/loop-cleanup.ts';
import { prune } from '../../../plugin/commands/prune.ts';
import { lmas } from '../../support/cli.ts';
import { git, write } from '../git/project.ts';
import { gitLoop, held } from './git-loop.ts';
import { WORKING } from './stand-in.ts';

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
  const cleanup = await cleanUp(project, false, async () => {});
  expect(describeCleanup(project, cleanup)).not.toContain('git apply');
  expect(cleanup.saved.map((folder) => readFileSync(`${folder}/notes`, 'utf8'))).toEqual(['mine\n']);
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

function withOverwrittenKeys() {
  const a = (turn) => turn.write({ '.env': 'KEY=\n', 'a.txt': '' });
  const before = (dir) => write(dir, { '.env': USERS['.env'] });
  return gitLoop({ a: {} }, { files: { '.gitignore': '.env\n' }, before, roles: { a } });
}

test('undo brings back ignored keys that a node overwrote, even after the loop has gone on', async () => {
  const loop = await withOverwrittenKeys();
  await loop.reaches('paused');
  await loop.ask('resume');
  await loop.reaches('unverified');
  expect(await loop.ask('undo', { node: 'a' })).toMatch(/^Undid a in a\.txt, \.env\.\n/);
  expect(loop.read('.env')).toBe(USERS['.env']);
});

test('undo leaves an ignored file that was edited since, and saves its old version', async () => {
  const loop = await withOverwrittenKeys();
  await loop.reaches('paused');
  loop.write({ '.env': 'KEY=later\n' });
  const [, folder] = /saved as \.env~before.*\n.* are in (\S+)\. /.exec(await loop.ask('undo', { node: 'a' }));
  expect([loop.read('.env'), loop.read(`${folder}/.env~before`)]).toEqual(['KEY=later\n', USERS['.env']]);
});

test('cleanup saves the way back to ignored keys that a node overwrote', async () => {
  const loop = await withOverwrittenKeys();
  await loop.reaches('paused');
  git(loop.dir, 'apply', (await cleanUp(loop.driver.project, false, async () => {})).saved[0]);
  expect(loop.read('.env')).toBe(USERS['.env']);
});

test('the loss of an ignored file outlasts a resume', async () => {
  const loop = await withUsersWork('clean', '-fX', '.env');
  await loop.reaches('paused');
  await loop.ask('resume');
  await loop.reaches('unverified');
  await loop.ask('undo', { node: 'a' });
  expect(loop.read('.env')).toBe(USERS['.env']);
});

test('undo saves the work that had not landed', async () => {
  const loop = await gitLoop({ a: { gate: { command: 'false' } } }, { isolate: true, max_retries: 0 });
  await loop.reaches('incomplete');
  git(loop.dir, 'apply', /not landed is in (\S+),/.exec(await loop.ask('undo', { node: 'a' }))[1]);
  expect(loop.read('a.txt')).toBe('a\n');
});

test("undo reverts a node's commit without committing the user's files, and its retry is committed", async () => {
  const a = (turn) => {
    turn.write({ x: `${turn.count}\n` });
    rmSync(`${turn.folder}/notes`);
  };
  const loop = await gitLoop(
    { a: { description: 'Write x, and delete notes.' }, b: {} },
    { commit: true, edges: [{ from: 'a', to: 'b' }], before: (dir) => write(dir, { notes: 'mine\n' }), roles: { a } },
  );
  await loop.reaches('completed');
  await expect.poll(() => loop.log.refresh().state.nodes.get('b').commit).toBeDefined();
  expect(await loop.ask('undo', { node: 'a' })).toMatch(/\nThe commit \w+ reverts .*\nThese build on it .*: b\.$/);
  expect(git(loop.dir, 'show', '--name-status', '--format=%s')).toBe('Revert "a"\n\nD\tx');
  expect(git(loop.dir, 'status', '--short')).toBe('?? notes');
  await loop.ask('retry', { node: 'a' });
  await loop.reaches('completed');
  expect(git(loop.dir, 'show', 'HEAD:x')).toBe('2');
});

test('undo names the nodes whose turns it interrupts', async () => {
  const b = (turn) => (turn.count === 1 ? WORKING : turn.write({ 'b.txt': '' }));
  const loop = await gitLoop({ a: {}, b: {} }, { isolate: true, roles: { b } });
  await expect.poll(loop.prompted).toEqual(['a', 'b']);
  expect(await loop.ask('undo', { node: 'a' })).toMatch(/\nThese were interrupted .*: b\.$/);
});
