import { once } from 'node:events';
import { appendFileSync, existsSync, mkdirSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { heldReply } from '../../../fixtures/model/server.ts';
import { cleanUp } from '../../../plugin/commands/loop-cleanup.ts';
import { loopContext } from '../../../plugin/commands/loop-context.ts';
import { runSlash, SLASH_COMMANDS } from '../../../plugin/commands/slash.ts';
import { answerLoop, pauseLoop, retryNode, skipNode } from '../../../runtime/loops/requests.ts';
import { loopStore } from '../../../runtime/loops/store.ts';
import { reviewStore } from '../../../runtime/reviews/store.ts';
import { startRun } from '../../../runtime/runs/start.ts';
import { runStore } from '../../../runtime/runs/store.ts';
import { awaitRun } from '../../../runtime/runs/wait.ts';
import { findProject } from '../../../runtime/system/project.ts';
import { commit } from '../../runtime/git/project.ts';
import { driverIn, folderWith, reaches, WORKING } from '../../runtime/loops/stand-in.ts';
import { gitProject, lmas, tempFolder } from '../../support/cli.ts';
import { graphOf } from '../../support/loops.ts';

/** `a` has failed and `b` was skipped for it. With `isBusy`, `c` was in mid-turn when the driver died. */
async function abandonedLoop({ isBusy }) {
  const nodes = { a: { gate: { files_exist: 'made' } }, b: {}, c: {} };
  const dir = folderWith(graphOf(nodes, { edges: [{ from: 'a', to: 'b' }], max_retries: 0 }));
  const driver = driverIn(dir, (prompt) => (isBusy && prompt.includes('# Task c') ? WORKING : undefined));
  const log = await driver.start();
  await expect.poll(() => driver.prompts).toHaveLength(3);
  if (!isBusy) await reaches(log, { status: 'incomplete' });
  await driver.stop();
  return { dir, log, project: driver.project };
}

test('status says how a loop with a dead driver stands, and cleanup leaves none', async () => {
  const { dir, log } = await abandonedLoop({ isBusy: true });
  const status = await lmas(dir, ['loop', 'status']);
  expect(status.stdout).toMatch(
    /a +❌ FAIL[\s\S]*The loop is interrupted: no host is driving it\.\nNext: lmas loop run$/,
  );
  expect(status.exitCode).toBe(3);

  expect((await lmas(dir, ['loop', 'cleanup'])).stdout).toContain(log.id);
  const after = await lmas(dir, ['loop', 'status', '--json']);
  expect([JSON.parse(after.stdout), after.exitCode]).toEqual([{ status: 'none', nodes: [] }, 0]);
  expect(existsSync(`${dir}/graph.yaml`)).toBe(true);
  expect((await lmas(dir, ['log', log.id])).stdout).toContain('loop.cancelled');
});

test.each(['pause', 'cleanup'])('%s says what it waits for while an agent is frozen', async (command) => {
  const dir = folderWith(graphOf({ a: {} }));
  const driver = driverIn(dir, () => WORKING);
  const frozen = heldReply();
  onTestFinished(() => frozen.release());
  driver.agents.abort = () => frozen.reply;
  await driver.start();
  await expect.poll(() => driver.prompts).toHaveLength(1);
  const asking = lmas(dir, ['loop', command]);
  const [said] = await Promise.race([once(asking.stderr, 'data'), asking.then(() => [])]);
  expect(String(said)).toContain("Waiting up to 30 seconds for the loop's driver");
  frozen.release();
  expect((await asking).exitCode).toBe(0);
});

test('another graph is refused while a loop is unfinished', async () => {
  const { dir } = await abandonedLoop({ isBusy: true });
  const { exitCode, stderr } = await lmas(dir, ['loop', 'run', 'other.yaml']);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('The loop of graph.yaml is unfinished')]);
});

test('an invalid graph is refused before any host is looked for, with a line for each error', async () => {
  const dir = folderWith(graphOf({ a: { gate: { comand: 'true' } }, b: { promt: 'Go.' } }));
  const { exitCode, stderr } = await lmas(dir, ['loop', 'run']);
  expect([exitCode, existsSync(`${dir}/.lmas`)]).toEqual([2, false]);
  expect(stderr.split('\n')).toEqual([
    'lmas: graph.yaml is not a valid graph.',
    expect.stringMatching(/^graph.yaml:\d+:\d+: error: .*"comand"/),
    expect.stringMatching(/^graph.yaml:\d+:\d+: error: .*"promt"/),
    'Correct the file and try again.',
  ]);
});

test('a request that cannot be met says why, and changes nothing', async () => {
  const { log, project } = await abandonedLoop({ isBusy: false });
  const { length } = log.refresh();
  await expect(retryNode(loopContext(project, log), 'b')).rejects.toThrow('b needs a, which is FAIL. Retry a instead.');
  await expect(retryNode(loopContext(project, log), 'z')).rejects.toThrow(
    'The loop has no node "z". Name one of a, b, c.',
  );
  await expect(skipNode(loopContext(project, log), 'c')).rejects.toThrow('c is already DONE.');
  await expect(pauseLoop(log)).rejects.toThrow('The loop has ended as incomplete.');
  expect(() => answerLoop(log, 'Hello')).toThrow('No node is waiting');
  expect(log.refresh()).toHaveLength(length);
});

test('skipping what did not complete completes the loop, with no host', async () => {
  const { log, project } = await abandonedLoop({ isBusy: false });
  for (const node of ['a', 'b']) await skipNode(loopContext(project, log), node);
  expect(log.state.loop.value).toBe('completed');
});

test('cleanup archives a damaged log of any kind and leaves a sound one; --all releases its wake', async () => {
  const { dir, log, project } = await abandonedLoop({ isBusy: true });
  const handoff = { adapter: 'none', session: 'someone', directory: dir };
  const start = (more) => startRun({ project, command: ['true'], cwd: dir, env: process.env, ...more });
  const [sound, damaged] = [await start({ handoff }), await start({})];
  await Promise.all([sound, damaged].map(awaitRun));
  for (const { file } of [log, damaged]) appendFileSync(file, '\tnonsense\n');

  const stopped = [];
  const done = await cleanUp(project, false, async (session) => void stopped.push(session));
  expect([done.archived, runStore(project).ids(), stopped.length]).toEqual([[log.id, damaged.id], [sound.id], 1]);
  expect(await cleanUp(project, true, async () => {})).toMatchObject({ archived: [], released: [sound.id] });
});

test.each([
  ['damaged', (file) => appendFileSync(file, '\tnonsense\n')],
  ['empty', (file) => truncateSync(file)],
])('a loop whose log is %s is not silently begun again, and cleanup clears the way', async (_, spoil) => {
  const { dir, log, project } = await abandonedLoop({ isBusy: true });
  spoil(log.file);
  for (const command of ['status', 'run']) {
    expect(await lmas(dir, ['loop', command])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('archive it with `lmas loop cleanup`'),
    });
  }
  expect((await cleanUp(project, false, async () => {})).archived).toEqual([log.id]);
});

test("another machine's loop keeps a second from starting in its tree, and cleanup archives it unwritten", async () => {
  const { dir, log } = await abandonedLoop({ isBusy: true });
  const elsewhere = { env: { LMAS_MACHINE: 'login2' } };
  expect((await lmas(dir, ['loop', 'run'], elsewhere)).stderr).toContain('it belongs to the machine');
  expect((await lmas(dir, ['loop', 'cleanup'], elsewhere)).stdout).toContain(log.id);
  expect((await lmas(dir, ['log', log.id])).stdout).toMatch(/^(?!.*loop\.cancelled).*loop\.started/s);
});

test('cleanup archives empty logs and stray files, and deletes nothing through a link', async () => {
  const { project } = await abandonedLoop({ isBusy: false });
  const [outside, { stateDir }] = [tempFolder(), project];
  for (const folder of [`${outside}/snapshots`, `${stateDir}/runs/lmas_1`, `${stateDir}/reviews/review_1`]) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(`${folder}/events.jsonl`, folder.endsWith('review_1') ? '\tnonsense\n' : '');
  }
  symlinkSync(outside, `${stateDir}/loops/link`);
  writeFileSync(`${stateDir}/loops/notes.txt`, '');
  const { archived } = await cleanUp(project, false, async () => {});
  expect(archived).toEqual(['link', 'notes.txt', expect.stringMatching(/^loop_/), 'lmas_1', 'review_1']);
  expect(existsSync(`${outside}/snapshots/events.jsonl`)).toBe(true);
});

test('a loop is found from a subfolder and with its index entry gone, and stays with the host that began it', async () => {
  const { dir, log, project } = await abandonedLoop({ isBusy: true });
  loopStore(project).markFinished(log.id);
  const sub = `${dir}/sub`;
  mkdirSync(sub);
  writeFileSync(`${sub}/opencode`, '#!/bin/sh\necho 2.2.5\n', { mode: 0o755 });
  expect((await lmas(sub, ['loop', 'status'])).stdout).toContain('The loop is interrupted');
  for (const cwd of [dir, sub]) {
    const { exitCode, stderr } = await lmas(cwd, ['loop', 'run'], { env: { PATH: `${sub}:${process.env.PATH}` } });
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining('are in Stand-in, and this is OpenCode 2.')]);
  }
});

test('neither command that starts a loop does an unchanged, ended graph again, and each says so', async () => {
  const { dir, project } = await abandonedLoop({ isBusy: false });
  const { exitCode, stdout, stderr } = await lmas(dir, ['loop', 'run']);
  expect(`${exitCode} ${stderr} ${stdout}`).toMatch(/^1 Nothing was run or checked.*Next: lmas loop retry a$/s);

  const told = [];
  const parent = { tell: async (_session, text) => told.push(text) };
  const start = SLASH_COMMANDS.find(({ name }) => name === 'todolist-loop');
  await runSlash(start, { project, parent, directory: dir, session: 'chat', args: '' });
  expect(told).toEqual([expect.stringMatching(/^Nothing was run or checked.*\/loop-cleanup.*Next: \/loop-retry a$/s)]);
});

test('cleanup leaves an open review, and --all closes it', async () => {
  const dir = gitProject();
  commit(dir, { 'PLAN.md': 'Plan' });
  await lmas(dir, ['review', 'authorize', '--builder', 'claude', '--unreviewed-spec']);
  const project = findProject(dir);
  const [{ id }] = reviewStore(project).unfinished();
  expect(await cleanUp(project, false, async () => {})).toMatchObject({ archived: [], closed: [] });
  expect(await cleanUp(project, true, async () => {})).toMatchObject({ archived: [], closed: [id] });
  expect(reviewStore(project).unfinished()).toEqual([]);
});

test('cleanup under a living driver ends a running gate, and the driver takes the next loop', async () => {
  const driver = driverIn(folderWith(graphOf({ a: { gate: { command: 'test -e go || sleep 600' } } })));
  const log = await driver.start();
  await expect.poll(() => runStore(driver.project).unfinished()[0]?.state.run.value).toBe('running');
  expect(await cleanUp(driver.project, false, driver.agents.abort)).toMatchObject({ archived: [log.id], running: [] });
  writeFileSync(`${driver.project.root}/go`, '');
  await reaches(await driver.start(), { status: 'completed' });
});
