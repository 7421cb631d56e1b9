import { appendFileSync, existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cleanUp } from '../../../plugin/commands/loop-cleanup.ts';
import { answerLoop, pauseLoop, retryNode, skipNode } from '../../../runtime/loops/requests.ts';
import { runShelf } from '../../../runtime/runs/shelf.ts';
import { startRun } from '../../../runtime/runs/start.ts';
import { awaitRun } from '../../../runtime/runs/wait.ts';
import { driverIn, folderWith, reaches, WORKING } from '../../runtime/loops/stand-in.ts';
import { lmas } from '../../support/cli.ts';
import { graphOf } from '../../support/loops.ts';

/** `a` has failed and `b` was skipped for it. With `isBusy`, `c` was in mid-turn when the driver died. */
async function abandonedLoop({ isBusy }) {
  const nodes = { a: { gate: { files_exist: 'made' } }, b: {}, c: {} };
  const dir = folderWith(graphOf(nodes, { edges: [{ from: 'a', to: 'b' }], max_retries: 0 }));
  const driver = driverIn(dir, (prompt) => (isBusy && prompt.startsWith('# Task c') ? WORKING : undefined));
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

test('another graph is refused while a loop is unfinished', async () => {
  const { dir } = await abandonedLoop({ isBusy: true });
  const { exitCode, stderr } = await lmas(dir, ['loop', 'run', 'other.yaml']);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('The loop of graph.yaml is unfinished')]);
});

test('an invalid graph is refused before any host is looked for', async () => {
  const dir = folderWith(graphOf({ a: { gate: { comand: 'true' } } }));
  const { exitCode, stderr } = await lmas(dir, ['loop', 'run']);
  expect([exitCode, stderr, existsSync(`${dir}/.lmas`)]).toEqual([2, expect.stringContaining('comand'), false]);
});

test('a request that cannot be met says why, and changes nothing', async () => {
  const { log, project } = await abandonedLoop({ isBusy: false });
  const { length } = log.refresh();
  await expect(retryNode(project, log, 'b')).rejects.toThrow('b needs a, which is FAIL. Retry a instead.');
  await expect(retryNode(project, log, 'z')).rejects.toThrow('The loop has no node "z". Name one of a, b, c.');
  await expect(skipNode(project, log, 'c')).rejects.toThrow('c is already DONE.');
  await expect(pauseLoop(log)).rejects.toThrow('The loop has ended as incomplete.');
  expect(() => answerLoop(log, 'Hello')).toThrow('No node is waiting');
  expect(log.refresh()).toHaveLength(length);
});

test('skipping what did not complete completes the loop, with no host', async () => {
  const { log, project } = await abandonedLoop({ isBusy: false });
  for (const node of ['a', 'b']) await skipNode(project, log, node);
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
  expect([done.archived, runShelf(project).ids(), stopped.length]).toEqual([[log.id, damaged.id], [sound.id], 1]);
  expect(await cleanUp(project, true, async () => {})).toMatchObject({ archived: [], released: [sound.id] });
});
