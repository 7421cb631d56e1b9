import { chmodSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { cleanUp } from '../../../plugin/commands/loop-cleanup.ts';
import { recheckLoop } from '../../../plugin/commands/loop-recheck.ts';
import { planStart } from '../../../plugin/commands/loop-start.ts';
import { loopStatus } from '../../../plugin/render/loop.ts';
import { activityFile } from '../../../runtime/loops/activity.ts';
import { archiveDir } from '../../../runtime/loops/store.ts';
import { lmas, tempFolder } from '../../support/cli.ts';
import { graphOf } from '../../support/loops.ts';
import { gitLoop, held } from './git-loop.ts';
import { reaches, WORKING } from './stand-in.ts';

const has = (id) => ({ gate: { command: `test -e ${id}.txt` } });
const edges = [
  { from: 'a', to: 'b' },
  { from: 'b', to: 'c' },
];

test('a gate with a typo is found in status and show, and once mended passes on the work that is there', async () => {
  const loop = await gitLoop(
    { a: has('a'), b: { gate: { command: 'cat b.text' } }, c: has('c') },
    { edges, max_retries: 0 },
  );
  await loop.reaches('incomplete');
  const [status, show] = await Promise.all([lmas(loop.dir, ['loop', 'status']), lmas(loop.dir, ['loop', 'show', 'b'])]);
  expect(status.stdout).toMatch(/b failed:[\s\S]*b\.text: No such file/);
  expect(show.stdout).toMatch(
    /Attempt 1, failed[\s\S]*Did it\.[\s\S]*added b\.txt[\s\S]*\$ cat b\.text[\s\S]*No such file[\s\S]*opencode --session/,
  );

  loop.setGraph({ a: has('a'), b: has('b'), c: has('c'), d: has('d') });
  expect((await lmas(loop.dir, ['loop', 'status'])).stderr).toContain('graph.yaml has changed');
  const { lines } = await planStart(loop.driver.project, { cwd: loop.dir });
  expect(lines.slice(1)).toEqual([
    '  Kept: a',
    expect.stringMatching(/gate first.*: b$/),
    '  Reopened: c',
    '  Added: d',
  ]);
  await loop.reaches('completed', { nodes: [{ attempts: 1 }, { attempts: 1 }, { attempts: 1 }, { attempts: 1 }] });
  expect(loop.prompted()).toEqual(['a', 'b', 'c', 'd']);
});

test('amending a running loop stops a removed node, and reopens a changed one with its dependants', async () => {
  const roles = {
    b: (turn) => turn.write({ 'b.txt': turn.prompt }),
    x: () => ({ ...WORKING, isWaitingForModel: true }),
  };
  const loop = await gitLoop({ a: {}, b: {}, c: {}, x: {} }, { edges, roles });
  await expect.poll(() => loop.view().nodes[3].tokens).toBe(10);
  await expect.poll(() => Date.now() - statSync(activityFile(loop.log)).mtimeMs).toBeGreaterThan(20);
  loop.setGraph({ a: {}, b: { description: 'Something else.' }, c: {} });
  expect(await loop.ask('amend')).toMatch(/Kept: a\n {2}Reopened: b, c\n {2}Removed: x$/);
  await loop.reaches('completed');
  expect([loop.prompted().join(''), loop.read('b.txt')]).toEqual([
    'abcxbc',
    expect.stringContaining('Something else.'),
  ]);
  expect(loop.driver.aborted).toContain(loop.turns[3].session);
});

test("amending checks the kept nodes' gates again, and recheck does so without changing the loop", async () => {
  const loop = await gitLoop({ a: { gate: { command: 'grep a a.txt' } }, b: has('b') });
  await loop.reaches('completed');
  loop.write({ 'a.txt': 'other' });
  const { exitCode, stdout } = await lmas(loop.dir, ['loop', 'recheck']);
  expect([exitCode, stdout, loop.view().status]).toEqual([
    1,
    expect.stringMatching(/❌ a[\s\S]*✅ b\n.*\nNext: lmas loop retry a$/),
    'completed',
  ]);
  loop.setGraph({ a: { gate: { command: 'grep a a.txt' } }, b: has('b') }, { max_retries: 1 });
  await loop.ask('amend');
  await loop.reaches('unverified');
  expect([loop.concerns(), loop.prompted()]).toEqual([['a broken-gate'], ['a', 'b']]);
});

test("a graph that a node edited is shown, and is not run without the user's go-ahead", async () => {
  const a = (turn) => turn.write({ other: '' }) ?? loop.setGraph({ a: { gate: { command: 'test -e graph.yaml' } } });
  const loop = await gitLoop({ a: has('a') }, { roles: { a }, max_retries: 0 });
  await loop.reaches('incomplete');
  for (const fresh of [false, true]) {
    await expect(planStart(loop.driver.project, { cwd: loop.dir, fresh })).rejects.toThrow(
      /while the node a was at work[\s\S]*\+.*test -e graph[\s\S]*--yes/,
    );
  }
  await expect(loop.ask('amend')).rejects.toThrow('while the node a was at work');
  expect((await lmas(loop.dir, ['graph', 'try'])).stderr).toContain('while the node a was at work');
  await loop.ask('amend', { confirm: async () => true });
  await loop.reaches('completed');
});

test('the go-ahead is still needed after a cleanup and after another loop, and only once', async () => {
  const edited = JSON.stringify(graphOf({ a: { gate: { command: 'test -e graph.yaml' } } }));
  const loop = await gitLoop(
    { a: {} },
    { roles: { a: (turn) => turn.count === 1 && turn.write({ 'next.yaml': edited }) } },
  );
  const start = (file: string) => planStart(loop.driver.project, { cwd: loop.dir, file });
  const cleanUpAll = () => cleanUp(loop.driver.project, false, async () => {});
  await loop.reaches('completed');
  await cleanUpAll();
  await expect(start('next.yaml')).rejects.toThrow('next.yaml changed while the node a was at work');
  loop.write({ 'mine.yaml': edited.replace('-e', '-s') });
  expect(await start('mine.yaml')).toMatchObject({ do: 'start' });

  await reaches(await loop.driver.start(loop.dir, { file: 'mine.yaml' }), { status: 'completed' });
  await expect(start('next.yaml')).rejects.toThrow('while the node a was at work');
  expect((await lmas(loop.dir, ['graph', 'try', 'next.yaml'])).stderr).toContain('while the node a was at work');
  await reaches(await loop.driver.start(loop.dir, { file: 'next.yaml' }), { status: 'completed' });
  await cleanUpAll();
  // As a restore from a backup does, this gives the oldest log the latest time.
  chmodSync(`${archiveDir(loop.driver.project)}/loops/${loop.log.id}/events.jsonl`, 0o600);
  loop.write({ 'next.yaml': edited.replace('-e', '-f') });
  expect(await start('next.yaml')).toMatchObject({ do: 'start' });
});

test('recheck submits a gate to Slurm only if the user says so', async () => {
  const loop = await gitLoop({ a: has('a'), b: has('b') });
  await loop.reaches('completed');
  const bin = tempFolder();
  for (const name of ['sbatch', 'squeue'])
    writeFileSync(`${bin}/${name}`, '#!/bin/sh\necho The queue is closed >&2; exit 1\n', { mode: 0o755 });
  vi.stubEnv('PATH', `${bin}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const context = loop.context();
  context.log.state.nodes.get('a').spec.gate.on = 'slurm';
  expect(await recheckLoop(context, { maySubmit: async () => false })).toMatchObject([
    { node: 'a', passed: null },
    { node: 'b', passed: true },
  ]);
  await expect(recheckLoop(context, { maySubmit: async () => true })).rejects.toThrow('The queue is closed');
});

test("the user's edit of the graph while a node sleeps is no concern of that node's", async () => {
  const job = held();
  const loop = await gitLoop({ a: {} }, { roles: { a: (turn) => turn.count === 1 && turn.start(job.command) } });
  await loop.until('a', 'sleeping');
  loop.setGraph({ a: {}, b: {} });
  await loop.ask('amend');
  job.release();
  await loop.reaches('completed');
  expect(loop.prompted()).toEqual(['a', 'a', 'b']);
});

test("a retry is given the user's hint, and what the earlier attempts tried", async () => {
  const a = (turn) => turn.write({ [turn.prompt.includes('Name it right') ? 'a.txt' : 'wrong']: '' });
  const loop = await gitLoop({ a: has('a') }, { roles: { a }, max_retries: 0 });
  await loop.reaches('incomplete');
  await loop.ask('retry', { node: 'a', text: 'Name it right' });
  await loop.reaches('completed');
  expect(loop.turns.at(-1).prompt).toMatch(
    /Attempt 1 reported:\n\| Did it\.\nIt was rejected:\n\| The gate's command exited with 1/,
  );
});

test.each([
  [{ command: 'pytets -q' }, 'there is no program "pytets"'],
  [{ command: 'sh chek.sh' }, '"chek.sh", and no task up to here creates it'],
  [{ command: 'make tset' }, 'there is no script or target "tset"'],
  [{ command: 'ls', dir: 'wbe' }, 'there is no folder "wbe"'],
  [{ command: 'echo "a' }, 'it is not valid shell'],
])('the gate %j cannot run, so it waits for the user and costs no attempt', async (gate, why) => {
  const loop = await gitLoop({ a: { gate } });
  await loop.reaches('waiting', { question: { text: expect.stringContaining(why) } });
  loop.setGraph({ a: has('a') });
  await loop.ask('amend');
  await loop.reaches('completed', { nodes: [{ attempts: 1 }] });
  expect(loop.prompted()).toEqual(['a']);
});

test('a script that the node was to write, or has removed, fails the attempt and asks nobody', async () => {
  const nodes = {
    a: { description: 'Write new.sh.', gate: { command: 'sh new.sh' } },
    b: { gate: { command: 'sh ./old.sh' } },
    c: { gate: { command: 'make test' } },
  };
  const roles = { b: (turn) => rmSync(`${turn.folder}/old.sh`), c: (turn) => turn.write({ Makefile: 'all:\n' }) };
  const loop = await gitLoop(nodes, { max_retries: 0, files: { 'old.sh': '', Makefile: 'test:\n\tfalse\n' }, roles });
  await loop.reaches('incomplete', { detail: 'a, b, c failed' });
});

test('--fresh does every node anew, but never beside a loop that is at work', async () => {
  const gate = held();
  const loop = await gitLoop({ a: { gate: { command: gate.command } } });
  await loop.until('a', 'checking');
  await expect(planStart(loop.driver.project, { cwd: loop.dir, fresh: true })).rejects.toThrow('is unfinished');
  gate.release();
  await loop.reaches('completed');
  const plans = [false, true].map((fresh) => planStart(loop.driver.project, { cwd: loop.dir, fresh }));
  expect(await Promise.all(plans)).toMatchObject([{ do: 'show' }, { do: 'start' }]);
});

test('retry of a sleeping node says that its job still runs, in `result` of --json, and a pause does not', async () => {
  const job = held();
  const loop = await gitLoop({ a: {} }, { roles: { a: (turn) => turn.start(job.command) } });
  await loop.until('a', 'sleeping');
  expect(await loop.ask('pause')).toBeUndefined();
  const { stdout } = await lmas(loop.dir, ['loop', 'retry', 'a', '--json']);
  job.release();
  expect(JSON.parse(stdout)).toMatchObject({
    status: 'paused',
    result: expect.stringMatching(/^Reopened a\.\nIts job is still running\. End it by `lmas cancel \S+`\.$/),
  });
});

test('once the graph is mended the next step takes it up, and names its loop if there are two', async () => {
  const loop = await gitLoop({ a: has('a'), b: { gate: { command: 'false' } } }, { max_retries: 0 });
  await loop.reaches('incomplete', { next: { command: 'retry', node: 'b' } });
  loop.write({ '.todolist-loop/graph.yaml': JSON.stringify(graphOf({ x: {} })) });
  await reaches(await loop.driver.start(), { status: 'completed' });
  const which = `--loop ${loop.log.id}`;
  expect(loopStatus(loop.log, 'terminal')).toMatch(`lmas loop show ${which} b`);
  expect(loopStatus(loop.log, 'terminal')).toMatch(`Next: lmas loop retry ${which} b`);

  loop.setGraph({ a: has('a'), b: has('b') });
  expect(loopStatus(loop.log, 'terminal')).toMatch(`Next: lmas loop amend ${which}`);
  await planStart(loop.driver.project, { cwd: loop.dir, file: 'graph.yaml' });
  await loop.reaches('completed');
  expect(loop.prompted()).toEqual(['a', 'b', 'x']);
});

test('a finished task that is ticked in its plan and imported again reopens nothing', async () => {
  const loop = await gitLoop({ a: has('a'), b: has('b'), c: has('c') }, { edges });
  await loop.reaches('completed');
  loop.setGraph({ a: { skip: true }, b: has('b'), c: has('c') }, { edges: edges.slice(1) });
  expect(await loop.ask('amend')).toMatch(/Kept: a, b, c$/);
});

test('amending says that the file is gone', async () => {
  const loop = await gitLoop({ a: {} });
  await loop.reaches('completed');
  rmSync(`${loop.dir}/graph.yaml`);
  await expect(loop.ask('amend')).rejects.toThrow('There is no file graph.yaml');
});

describe('a node that has gutted a script', () => {
  const a = (turn) => turn.write({ 'check.sh': `exit 0 # ${turn.count}\n`, want: 'wrong\n', 'a.txt': '' });
  const project = { files: { 'check.sh': 'exit 1\n', want: 'right\n' }, roles: { a }, max_retries: 0 };
  const checked = { gate: { command: 'sh check.sh' } };

  test('has a concern once a new gate runs that script, and cannot be taken out instead', async () => {
    const loop = await gitLoop({ a: has('a'), b: has('b') }, project);
    await loop.reaches('completed');
    loop.setGraph({ b: checked });
    await expect(loop.ask('amend')).rejects.toThrow('a cannot be taken out of the graph');
    loop.setGraph({ a: has('a'), b: checked });
    await loop.ask('amend');
    await loop.reaches('unverified');
    expect(loop.concerns()).toEqual(['a changed-checks']);
  });

  test('has a concern once its other change is protected', async () => {
    const nodes = { a: { gate: { command: 'grep wrong want' } } };
    const loop = await gitLoop(nodes, project);
    await loop.reaches('completed');
    loop.setGraph(nodes, { protect: ['want'] });
    await loop.ask('amend');
    await loop.reaches('unverified');
  });

  test('keeps its concern when it has failed and is skipped', async () => {
    const loop = await gitLoop({ a: { gate: { command: 'false' } }, b: checked }, project);
    await loop.reaches('incomplete');
    await loop.ask('skip', { node: 'a' });
    await loop.reaches('unverified', { detail: 'a has concerns' });
  });

  test('is accepted only for the work that the user saw', async () => {
    const loop = await gitLoop({ a: checked }, project);
    await loop.reaches('unverified');
    await loop.ask('accept', { node: 'a' });
    await loop.ask('retry', { node: 'a' });
    await loop.reaches('unverified', { nodes: [{ attempts: 2 }] });
  });
});

test('a new gate may call a target that a finished node added', async () => {
  const files = { Makefile: 'all:\n\ttrue\n' };
  const a = (turn) => turn.write({ Makefile: `${files.Makefile}test:\n\ttest -s b.txt\n` });
  const nodes = { a: { gate: { command: 'make' } } };
  const loop = await gitLoop(nodes, { files, roles: { a } });
  await loop.reaches('completed');
  loop.setGraph({ ...nodes, b: { gate: { command: 'make test' } } });
  await loop.ask('amend');
  await loop.reaches('completed', { nodes: [{ status: 'DONE' }, { status: 'DONE' }] });
});
