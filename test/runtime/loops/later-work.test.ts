import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commit, git } from '../git/project.ts';
import { gitLoop, held } from './git-loop.ts';

const ASKS = '<LMAS_RESULT>{"status": "blocked", "summary": "Which one?"}</LMAS_RESULT>';

test('what the user saves during a question is guarded like their work from before the loop', async () => {
  const a = (turn) => {
    if (turn.count === 1) return ASKS;
    git(turn.folder, 'checkout', '--', 'notes');
    turn.write({ 'a.txt': 'a\n' });
  };
  const loop = await gitLoop({ a: {} }, { files: { notes: 'old\n' }, roles: { a } });
  await loop.reaches('waiting');
  loop.write({ notes: 'old\nmine\n' });
  await loop.ask('answer', { text: 'This one' });
  await loop.reaches('paused');
  expect(loop.concerns()).toEqual(['a lost-work']);
  await loop.ask('undo', { node: 'a' });
  expect([loop.read('notes'), loop.view().detail]).toEqual(['old\nmine\n', 'a was undone']);
});

const removes =
  (...paths) =>
  (turn) => {
    for (const path of paths) rmSync(join(turn.folder, path), { force: true });
    turn.write({ [`${turn.node}.txt`]: turn.node });
  };

test('a node in a worktree may not delete what the user has saved during the loop', async () => {
  const a = (turn) => turn.write({ 'a.txt': 'a\n' }) ?? loop.write({ idea: 'mine\n', notes: 'mine too\n' });
  const roles = { a, b: removes('idea', 'notes') };
  const loop = await gitLoop({ a: {}, between: {}, b: {} }, { isolate: true, files: { notes: 'old\n' }, roles });
  await loop.reaches('paused', { detail: expect.stringContaining('no commit has: idea, notes.') });
  expect([loop.concerns(), loop.read('idea')]).toEqual([['b lost-work'], 'mine\n']);
});

test('nor may it delete such a file to settle a conflict', async () => {
  const a = (turn) => removes('notes')(turn) ?? (turn.count === 1 && loop.write({ notes: 'mine\n' }));
  const loop = await gitLoop({ a: {} }, { isolate: true, files: { notes: 'old\n' }, roles: { a } });
  await loop.reaches('paused');
  expect([loop.concerns(), loop.read('notes')]).toEqual([['a lost-work'], 'mine\n']);
});

test.each([false, true])('what the user saves between two nodes is guarded too, with isolate: %s', async (isolate) => {
  const loop = await gitLoop({ a: {} }, { isolate, roles: { b: removes('idea') } });
  await loop.reaches('completed');
  loop.write({ idea: 'mine\n' });
  loop.setGraph({ a: {}, b: {} });
  await loop.ask('amend');
  await loop.reaches('paused');
  expect(loop.concerns()).toEqual(['b lost-work']);
});

test("a node may delete what the user has committed meanwhile, and another node's or a gate's file", async () => {
  const a = (turn) => turn.write({ 'a.txt': 'a', draft: 'draft' }) ?? commit(loop.dir, { notes: 'one\ntwo\nthree\n' });
  const roles = { a, b: removes('notes', 'draft', 'report') };
  const nodes = { a: { gate: { command: 'echo ok > report' } }, b: {} };
  const loop = await gitLoop(nodes, { isolate: true, files: { notes: 'one\ntwo\n' }, roles });
  await loop.reaches('completed');
  expect([loop.prompted(), loop.read('notes')]).toEqual([['a', 'b'], undefined]);
});

test("once the user has committed what they saved, a node may take back another node's edit of it", async () => {
  const edits = (notes) => (turn) => turn.write({ notes, [`${turn.node}.txt`]: turn.node });
  const a = (turn) => turn.write({ 'a.txt': 'a' }) ?? loop.write({ notes: 'mine\n' });
  const b = (turn) => turn.write({ 'b.txt': 'b' }) ?? commit(loop.dir, {});
  const roles = { a, b, c: edits('mine\ndebug\n'), d: edits('mine\n') };
  const loop = await gitLoop({ a: {}, b: {}, c: {}, d: {} }, { isolate: true, files: { notes: 'old\n' }, roles });
  await expect.poll(() => loop.view().status).toMatch(/completed|paused/);
  expect([loop.concerns(), loop.read('notes')]).toEqual([[], 'mine\n']);
});

test("a retried node may delete a later node's file", async () => {
  const b = (turn) => turn.write({ 'b.txt': 'b', draft: 'draft' });
  const loop = await gitLoop({ a: {}, b: {} }, { roles: { a: removes('draft'), b } });
  await loop.reaches('completed');
  await loop.ask('retry', { node: 'a' });
  await loop.reaches('completed');
  expect(loop.read('draft')).toBeUndefined();
});

const TEST = 'set -e\ngrep -q one code\n\n\ngrep -q two code\n';

test.each([
  ['elsewhere', `exit 0\n${TEST}`, `exit 0\n${TEST}# Mine\n`, 'none', ['a changed-checks']],
  ['in the next line', 'exit 0\n', 'exit 0\n# Mine\n', 'none', ['a changed-checks']],
  ['to fit new code', `# Theirs\n${TEST}`, `# Theirs\n${TEST.replace('two', 'three')}`, 'one three', []],
  ["over the node's lines", 'exit 0\n', 'grep -q three code\n', 'three', []],
])('a test that a node changed, and the user then edited %s', async (_, nodes, users, code, concerns) => {
  const a = (turn) => turn.write({ 'test/code.sh': nodes });
  const b = (turn) => (turn.count === 1 ? ASKS : turn.write({ code }));
  const graph = { a: {}, b: { gate: { command: 'sh test/code.sh' } } };
  const loop = await gitLoop(graph, { files: { 'test/code.sh': TEST }, roles: { a, b } });
  await loop.reaches('waiting');
  loop.write({ 'test/code.sh': users });
  await loop.ask('answer', { text: 'Go on' });
  await loop.reaches(concerns.length > 0 ? 'unverified' : 'completed');
  expect([loop.concerns(), loop.read('test/code.sh')]).toEqual([concerns, users]);
});

test('if the user goes on after a loss, the next step at the end is still to undo it', async () => {
  const before = (dir) => writeFileSync(join(dir, 'notes'), 'mine\n');
  const a = (turn) => git(turn.folder, 'checkout', '--', 'notes');
  const loop = await gitLoop({ a: {} }, { files: { notes: 'old\n' }, before, roles: { a } });
  await loop.reaches('paused');
  await loop.ask('resume');
  await loop.reaches('unverified', { next: { command: 'undo', node: 'a' } });
});

test("a node that takes back all of an earlier node's work has a concern, although every gate passes", async () => {
  const a = (turn) => turn.write({ code: 'new\n' });
  const b = (turn) => turn.write({ code: 'old\n', 'b.txt': '' });
  const loop = await gitLoop({ a: {}, b: {} }, { files: { code: 'old\n' }, roles: { a, b } });
  await loop.reaches('unverified');
  expect(loop.concerns()).toEqual(['b broken-gate']);
});

test("moving an earlier node's work takes nothing back", async () => {
  const b = (turn) => turn.write({ 'pkg/a.txt': turn.read('a.txt') }) ?? rmSync(join(turn.folder, 'a.txt'));
  const loop = await gitLoop({ a: {}, b: {} }, { roles: { b } });
  await loop.reaches('completed');
  expect(loop.prompted()).toEqual(['a', 'b']);
});

test('deleting an ignored compiled program loses no work', async () => {
  const before = (dir) => writeFileSync(join(dir, 'app'), '\x7fELF', { mode: 0o755 });
  const a = (turn) => {
    rmSync(join(turn.folder, 'app'));
    turn.write({ 'a.txt': '' });
  };
  const loop = await gitLoop({ a: {} }, { files: { '.gitignore': 'app\n' }, before, roles: { a } });
  await loop.reaches('completed');
  expect(loop.concerns()).toEqual([]);
});

test("a gate's shell script is a check in a package's folder too", async () => {
  const a = (turn) => turn.write({ 'pkg/run.sh': 'true\n' });
  const nodes = { a: { gate: { command: 'cd pkg && sh run.sh' } } };
  const loop = await gitLoop(nodes, { files: { 'pkg/run.sh': 'false\n' }, roles: { a } });
  await loop.reaches('unverified');
  expect(loop.concerns()).toEqual(['a changed-checks']);
});

test('a cache or a log is no change', async () => {
  const loop = await gitLoop(
    { a: {} },
    { roles: { a: (turn) => turn.write({ '__pycache__/a.pyc': 'x', 'run.log': 'x' }) } },
  );
  await loop.reaches('unverified');
  expect(loop.concerns()).toEqual(['a no-change']);
});

test('nodes that write the same cache do not conflict', async () => {
  const role = (turn) => turn.write({ [turn.node]: '', '__pycache__/m.pyc': `\0${turn.node}` });
  const loop = await gitLoop({ a: {}, b: {} }, { parallel: 2, roles: { a: role, b: role } });
  await loop.reaches('completed');
  expect(loop.prompted()).toHaveLength(2);
});

test('one at a time in worktrees, a node sees the work of the one before it', async () => {
  const b = (turn) => turn.write({ 'b.txt': turn.read('a.txt') });
  const loop = await gitLoop({ a: {}, b: {} }, { isolate: true, roles: { b } });
  await loop.reaches('completed');
  expect(loop.read('b.txt')).toBe('a\n');
});

test('a sleeping node whose gate is mended keeps its job', async () => {
  const job = held();
  const a = (turn) => turn.count === 1 && turn.start(job.command);
  const loop = await gitLoop({ a: { gate: { command: 'false' } } }, { roles: { a } });
  await loop.until('a', 'sleeping');
  loop.setGraph({ a: { gate: { command: 'test -e graph.yaml' } } });
  await loop.ask('amend', { confirm: async () => true });
  expect(loop.log.refresh().state.nodes.get('a').snapshot.value).toBe('sleeping');
  job.release();
  await loop.reaches('completed');
  expect(loop.view().nodes[0].attempts).toBe(1);
});

test('a failed node that has gutted a check cannot leave the graph until it is undone', async () => {
  const a = (turn) => turn.write({ 'check.sh': 'true\n' });
  const nodes = { a: { gate: { command: 'sh check.sh && false' } }, b: {} };
  const loop = await gitLoop(nodes, { files: { 'check.sh': 'false\n' }, max_retries: 0, roles: { a } });
  await loop.reaches('incomplete');
  loop.setGraph({ b: {} });
  await expect(loop.ask('amend', { confirm: async () => true })).rejects.toThrow('a cannot be taken out');
  await loop.ask('undo', { node: 'a' });
  await loop.ask('amend', { confirm: async () => true });
  await loop.reaches('completed');
  expect(loop.read('check.sh')).toBe('false\n');
});

test('a node that is retried commits its second round too', async () => {
  const a = (turn) => turn.write({ list: turn.count === 1 ? 'one\n' : 'two\n' });
  const loop = await gitLoop({ a: {} }, { commit: true, roles: { a } });
  await loop.reaches('completed');
  await loop.ask('retry', { node: 'a' });
  await loop.reaches('completed');
  await expect.poll(() => git(loop.dir, 'show', 'HEAD:list').trim()).toBe('two');
});

test.each([
  ['its gate', {}, { files_exist: 'report', command: 'echo old > report' }],
  ['the checkout of its worktree', { parallel: 2 }, { files_exist: 'report' }],
])('an output that %s wrote is no work of the node', async (_, top, gate) => {
  const loop = await gitLoop({ a: { gate } }, { ...top, files: { report: 'old\n' }, roles: { a: () => {} } });
  await loop.reaches('unverified');
  expect(loop.concerns()).toEqual(['a no-change']);
});

test('writing an ignored file that a gate reads is work, and can break an earlier gate', async () => {
  const role = (turn) => turn.write({ 'out/result.txt': turn.node });
  const nodes = {
    a: { gate: { command: 'grep a out/result.txt' } },
    b: { gate: { command: 'grep b out/result.txt' } },
  };
  const loop = await gitLoop(nodes, { files: { '.gitignore': 'out/\n' }, roles: { a: role, b: role } });
  await loop.reaches('unverified');
  expect([loop.concerns(), loop.prompted()]).toEqual([['a broken-gate'], ['a', 'b']]);
});

test('a worktree gets what the user provides before an answer or a retry', async () => {
  const a = (turn) => turn.write({ 'a.txt': '' }) ?? (turn.count === 1 ? ASKS : undefined);
  const loop = await gitLoop(
    { a: { gate: { command: 'test -e .env && test -e data && test -e mended' } } },
    { files: { '.gitignore': '.env\n' }, copy: ['.env'], isolate: true, max_retries: 0, roles: { a } },
  );
  await loop.reaches('waiting');
  loop.write({ '.env': 'A=1\n', data: '' });
  await loop.ask('answer', { text: 'They are there now' });
  await loop.reaches('incomplete');
  expect(loop.turns[1].read('data')).toBe('');
  loop.write({ mended: '' });
  await loop.ask('retry', { node: 'a' });
  await loop.reaches('completed');
  expect(loop.log.state.nodes.get('a').findings.files.map(({ path }) => path)).toEqual(['a.txt']);
});

test('an ignored output counts as work once a mended gate names it', async () => {
  const roles = { a: (turn) => turn.write({ 'out/right': '' }) };
  const loop = await gitLoop({ a: { gate: { files_exist: 'wrong' } } }, { files: { '.gitignore': 'out/\n' }, roles });
  await loop.reaches('incomplete');
  loop.setGraph({ a: { gate: { files_exist: 'out/right' } } });
  await loop.ask('amend', { confirm: async () => true });
  await loop.reaches('completed');
});
