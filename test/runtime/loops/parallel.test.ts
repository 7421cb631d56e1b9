import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { result } from '../../../fixtures/model/loop-roles.ts';
import { until } from '../../../fixtures/until.ts';
import { cleanUp } from '../../../plugin/commands/loop-cleanup.ts';
import { recheckLoop } from '../../../plugin/commands/loop-recheck.ts';
import { loopPatch } from '../../../plugin/commands/loop-work.ts';
import { loopStatus } from '../../../plugin/render/loop.ts';
import { runStore } from '../../../runtime/runs/store.ts';
import { git, write } from '../git/project.ts';
import { filesIn } from '../git/workspaces.ts';
import { gitLoop, held } from './git-loop.ts';
import { WORKING } from './stand-in.ts';

const blocked = (summary) => result({ status: 'blocked', summary });

/** Two nodes in one role. Neither ends a turn until both have begun, or one could start from the other's work. */
function sideBySide(role) {
  const begun = new Set();
  async function each(turn) {
    begun.add(turn.node);
    await until('both nodes to begin', () => begun.size === 2);
    return role(turn);
  }
  return { a: each, b: each };
}

test('a sleeping node and two questions hold up no other, and each lands when it is done', async () => {
  const job = held();
  const asking = (turn) => (turn.count === 1 ? blocked(`${turn.node}?`) : turn.write({ [turn.node]: turn.prompt }));
  const roles = {
    a: (turn) => (turn.count === 1 ? turn.start(job.command) : turn.write({ a: '' })),
    b: asking,
    c: asking,
  };
  const loop = await gitLoop({ a: {}, b: {}, c: {}, d: {} }, { isolate: true, roles });
  await loop.until('d', 'done');
  expect([loop.read('d.txt'), loop.view().questions.map(({ node }) => node)]).toEqual(['d\n', ['b', 'c']]);
  await expect(loop.ask('answer', { text: 'yes' })).rejects.toThrow('Several nodes are waiting for an answer: b, c.');
  await loop.ask('answer', { node: 'c', text: 'For c.' });
  await loop.until('c', 'done');
  await loop.ask('answer', { text: 'For b.' });
  job.release();
  await loop.reaches('completed');
  expect([loop.read('a'), loop.read('b'), loop.read('c')]).toEqual([
    '',
    expect.stringContaining('For b.'),
    expect.stringContaining('For c.'),
  ]);
  expect(git(loop.dir, 'rev-list', '--count', 'HEAD')).toBe('1');
});

test("a conflict goes back to the node's own session at no cost, and the user's tree never gets a marker", async () => {
  const edit = (turn) => {
    if (turn.count === 1) return turn.write({ list: `${turn.node}\n` });
    expect([turn.read('list'), loop.read('list')]).toEqual([
      expect.stringContaining('<<<<<<<'),
      expect.stringMatching(/^[ab]\n$/),
    ]);
    // The first try leaves the markers in.
    return turn.count === 2 ? undefined : turn.write({ list: 'a\nb\n' });
  };
  const loop = await gitLoop({ a: {}, b: {} }, { parallel: 2, files: { list: 'none\n' }, roles: sideBySide(edit) });
  await loop.reaches('completed', { nodes: [{ attempts: 1 }, { attempts: 1 }] });
  expect([loop.read('list'), new Set(loop.turns.map(({ session }) => session)).size]).toEqual(['a\nb\n', 2]);
});

test('two nodes that pass alone and break each other are never both a clean DONE', async () => {
  const nodes = { a: { gate: { command: 'test ! -e b.txt' } }, b: { gate: { command: 'test -e b.txt' } } };
  const loop = await gitLoop(nodes, { parallel: 2, max_retries: 0 });
  await loop.reaches(expect.stringMatching(/unverified|incomplete/));
  expect(loop.statuses().a === 'FAIL' || loop.concerns().includes('a broken-gate')).toBe(true);
});

test("the user's edits are merged in before the gate's last run, void no review, and stay out of the commit", async () => {
  const review = () => write(loop.dir, { notes: 'mine\n' });
  const loop = await gitLoop(
    { a: { gate: { command: 'test -e a.txt' } } },
    { isolate: true, commit: true, deep_review: true, roles: { review } },
  );
  await loop.reaches('completed');
  await expect.poll(() => loop.log.refresh().state.nodes.get('a').commit).toBeDefined();
  expect([loop.turns.length, loop.log.state.nodes.get('a').attempts[0].gates.length]).toEqual([2, 2]);
  expect(git(loop.dir, 'show', '--name-only', '--format=%B')).toMatch(
    /^a\n\nDid it\.\n\nNode: a\nGate: test -e a\.txt\nPassed: deep review\n+a\.txt$/,
  );
  expect(git(loop.dir, 'status', '--short')).toBe('?? notes');
});

test("a failed node's work does not land, is kept for diff and retry, and is saved by cleanup", async () => {
  const a = (turn) => turn.write({ 'a.txt': turn.count === 1 ? 'one\n' : `${turn.read('a.txt')}two\n` });
  const loop = await gitLoop(
    { a: { gate: { command: 'false' } }, b: {} },
    { isolate: true, max_retries: 0, roles: { a } },
  );
  await loop.reaches('incomplete');
  expect([loop.read('a.txt'), await loopPatch(loop.context(), 'a')]).toEqual([
    undefined,
    expect.stringContaining('+one'),
  ]);
  expect(await loopPatch(loop.context(), undefined)).not.toContain('a.txt');
  await loop.ask('retry', { node: 'a' });
  await loop.reaches('incomplete', { nodes: [{ attempts: 2 }, {}] });

  const { saved } = await cleanUp(loop.driver.project, false, async () => {});
  execFileSync('git', ['apply', saved[0]], { cwd: loop.dir });
  expect([loop.read('a.txt'), existsSync(loop.turns[0].folder)]).toEqual(['one\ntwo\n', false]);
});

test('cleanup saves what a turn had written in a worktree when its driver died', async () => {
  const loop = await gitLoop(
    { a: {} },
    { isolate: true, roles: { a: (turn) => turn.write({ half: 'done\n' }) ?? WORKING } },
  );
  await expect.poll(() => loop.turns).toHaveLength(1);
  await loop.driver.stop();
  const { saved } = await cleanUp(loop.driver.project, false, async () => {});
  expect(readFileSync(saved[0], 'utf8')).toContain('+done');
});

test('setup prepares a worktree once, ignored outputs land, and an in_place node runs alone in the project', async () => {
  const gate = { command: 'test -e deps/ready' };
  const nodes = {
    a: { gate: { ...gate, files_exist: 'out/model' } },
    b: { gate: { command: 'test -e out/model' } },
    c: { in_place: true },
  };
  const setup = held();
  setup.release();
  const loop = await gitLoop(nodes, {
    ...{ isolate: true, setup: `${setup.command}; mkdir -p deps; touch deps/ready`, edges: [{ from: 'a', to: 'b' }] },
    files: { '.gitignore': 'deps\nout\n' },
    roles: { a: (turn) => turn.write({ 'out/model': 'weights' }) },
  });
  await loop.reaches('completed');
  expect([setup.starts(), loop.read('out/model'), loop.read('deps/ready'), loop.turns.at(-1).folder]).toEqual([
    1,
    'weights',
    undefined,
    loop.dir,
  ]);
  expect((await recheckLoop(loop.context())).map(({ passed }) => passed)).toEqual([true, true]);
});

test('a recheck that is interrupted stops its gate', async () => {
  const gate = held();
  const loop = await gitLoop({ a: { gate: { command: `test -e a.txt || { ${gate.command}; }` } } });
  await loop.reaches('completed');
  rmSync(join(loop.dir, 'a.txt'));
  const stop = new AbortController();
  const recheck = recheckLoop(loop.context(), { signal: stop.signal });
  await expect.poll(gate.starts).toBe(1);
  stop.abort(new Error('Stopped.'));
  await expect(recheck).rejects.toThrow('Stopped.');
  expect(
    runStore(loop.driver.project)
      .unfinished()
      .filter(({ state }) => state.run.status !== 'done'),
  ).toEqual([]);
});

test('a new ignored file that the gate names lands, and the others are named and fail the gate that needs them', async () => {
  const a = (turn) => turn.write({ 'model.pt': 'w', '.env': 'B', 'target/result.csv': 'r', 'a.txt': '' });
  const loop = await gitLoop(
    { a: { gate: { command: 'test -s model.pt && grep -q B .env' } } },
    { isolate: true, copy: ['.env'], files: { '.gitignore': '*.pt\n.env\ntarget\n', '.env': 'A' }, roles: { a } },
  );
  await loop.reaches('unverified');
  const { leftIn } = loop.log.state.nodes.get('a').attempts[0].ignored;
  expect([loop.read('model.pt'), loop.read('.env'), loop.concerns()]).toEqual(['w', 'A', ['a broken-gate']]);
  expect(loopStatus(loop.log, 'terminal')).toMatch(/did not land: \.env, target\/result\.csv\. They are in .*\/a\.$/m);
  expect(filesIn(leftIn)).toEqual({ '.env': 'B', 'target/result.csv': 'r' });
});

test('a build that the gate runs lands whole, and replaces an earlier one without a conflict', async () => {
  const gate = (id) => ({ gate: { command: `test -e dist/cli.js && cat dist/*.js | grep -q ${id}` } });
  const builds = (text) => (turn) => turn.write({ 'dist/cli.js': '', 'dist/lib.js': text, [`${turn.node}.txt`]: '' });
  const files = { '.gitignore': 'dist', 'dist/cli.js': 'old' };
  const roles = { a: builds('a'), b: builds('ab') };
  const loop = await gitLoop({ a: gate('a'), b: gate('b') }, { isolate: true, files, roles });
  await loop.reaches('completed');
  expect([loop.prompted(), loop.read('dist/lib.js')]).toEqual([['a', 'b'], 'ab']);
});

test("an output that another node has written, and a path into the worktree, go back to the node's session", async () => {
  const gate = (id) => ({ gate: { files_exist: 'out/all', command: `grep -q ${id} out/all` } });
  const b = (turn) => {
    if (turn.count < 3) return turn.write({ 'out/all': 'b', cfg: turn.count === 1 ? turn.folder : '.' });
    turn.write({ 'out/all': turn.read('out/all') + turn.read('out/all~lmas-task') });
    rmSync(join(turn.folder, 'out/all~lmas-task'));
  };
  const roles = { a: (turn) => turn.write({ 'out/all': 'a' }), b };
  const loop = await gitLoop({ a: gate('a'), b: gate('b') }, { isolate: true, files: { '.gitignore': 'out' }, roles });
  await loop.reaches('completed', { nodes: [{ attempts: 1 }, { attempts: 1 }] });
  expect([loop.read('out/all'), loop.read('cfg')]).toEqual(['ab', '.']);
});

test('a setup that fails pauses the loop before any model is asked', async () => {
  const loop = await gitLoop({ a: {} }, { isolate: true, setup: 'echo no registry; seq 100; exit 3' });
  await loop.reaches('paused', { detail: expect.stringMatching(/setup .* exited with 3[\s\S]*no registry/) });
  expect(loop.turns).toEqual([]);
  expect(loop.view().detail).not.toMatch(/instructions|\| 50/);
});

test('a conflict in a manifest reaches the session before setup runs on it', async () => {
  const add = (turn) => turn.write({ 'package.json': turn.count === 1 ? `${turn.node}\n` : 'a\nb\n' });
  const loop = await gitLoop(
    { a: {}, b: {} },
    { parallel: 2, setup: '! grep "<<<" package.json', files: { 'package.json': '\n' }, roles: sideBySide(add) },
  );
  await loop.reaches('completed', { nodes: [{ attempts: 1 }, { attempts: 1 }] });
  expect(loop.read('package.json')).toBe('a\nb\n');
});

test('a node that breaks setup is rejected with its output, and its next attempt gets to mend it', async () => {
  const a = (turn) => turn.write(turn.count === 1 ? { 'package.json': 'new' } : { 'package-lock.json': 'new' });
  const files = { 'package.json': '', 'package-lock.json': '' };
  const loop = await gitLoop({ a: {} }, { isolate: true, setup: 'diff package*.json', files, roles: { a } });
  await loop.reaches('completed', { nodes: [{ attempts: 2 }] });
  expect(loop.turns[1].prompt).toMatch(/prepares a worktree.* exited with 1[\s\S]*> new/);
});

test('a worktree that lacks an ignored file says so at no cost, and goes on once the graph copies it', async () => {
  const nodes = { a: { gate: { command: 'cat local.cfg > logs/new' } } };
  const loop = await gitLoop(nodes, {
    isolate: true,
    files: { '.gitignore': '*.cfg\nlogs\n', 'local.cfg': 'port', 'logs/old': '' },
  });
  await loop.reaches('waiting', {
    question: { text: expect.stringContaining('needs local.cfg, logs, which git ignores') },
  });
  loop.setGraph(nodes, { copy: ['local.cfg', 'logs'] });
  await loop.ask('amend');
  await loop.reaches('completed', { nodes: [{ attempts: 1 }] });
  expect(loop.prompted()).toEqual(['a']);
});

test('a gate that exits 0 for the lack of its program asks the user, and never passes', async () => {
  const loop = await gitLoop({ a: { gate: { command: 'test -z "$(npmm -l .)"' } } }, { max_retries: 0 });
  await loop.reaches('waiting', { question: { text: expect.stringContaining('there is no program "npmm"') } });
  await loop.ask('answer', { text: 'Go on.' });
  await loop.reaches('incomplete');
});

test('where work could fail to land, the nodes run in place and the loop says why', async () => {
  const loop = await gitLoop({ a: {} }, { parallel: 2, before: (dir) => git(dir, 'sparse-checkout', 'set', 'src') });
  await loop.reaches('completed');
  expect([loop.turns[0].folder, loop.log.state.preparation.whyInPlace]).toEqual([
    loop.dir,
    expect.stringContaining('sparse'),
  ]);
});

test("a node waits out the user's merge, before its worktree and before it lands, and says so", async () => {
  const beginMerge = (dir) => write(dir, { '.git/MERGE_HEAD': git(dir, 'rev-parse', 'HEAD') });
  const a = (turn) => {
    turn.write({ 'a.txt': 'a' });
    beginMerge(loop.dir);
  };
  const loop = await gitLoop({ a: {} }, { isolate: true, before: beginMerge, roles: { a } });
  const waiting = { detail: 'a: waiting for you to finish or abort your git merge' };
  await loop.reaches('running', waiting);
  expect(loop.turns).toEqual([]);
  git(loop.dir, 'merge', '--abort');
  loop.driver.hint();

  await loop.until('a', 'landing');
  await loop.reaches('running', waiting);
  await loop.ask('pause');
  expect([loop.log.refresh().state.notice, loop.read('a.txt')]).toEqual([undefined, undefined]);
  await loop.ask('resume');
  git(loop.dir, 'merge', '--abort');
  await loop.reaches('completed');
  expect(loop.read('a.txt')).toBe('a');
});
