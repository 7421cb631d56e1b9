import { appendFileSync, cpSync, rmSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DAY_MS } from '../../../machines/node/owed-turn.ts';
import { planStart } from '../../../plugin/commands/loop-start.ts';
import { PATIENCE_MS } from '../../../runtime/loops/drive.ts';
import { cancelLoop, resumeLoop, retryNode } from '../../../runtime/loops/requests.ts';
import { latestLoop, loopStore, openLoops } from '../../../runtime/loops/store.ts';
import { runStore } from '../../../runtime/runs/store.ts';
import { tempFolder } from '../../support/cli.ts';
import { graphOf } from '../../support/loops.ts';
import { eventsOf } from '../../support/runs.ts';
import { driverIn, folderWith, reaches, WORKING } from './stand-in.ts';

const failureOf = (log) => log.state.nodes.get('a').attempts[0].failure.reason;

/** A call to the host that takes `ms` on the clock, and fails. */
function failsAfter(driver, ms: number, message: string) {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  return async () => {
    vi.setSystemTime(Date.now() + ms);
    driver.hint();
    throw new Error(message);
  };
}

test('a gate of several lines fails if any of them does, and its output reaches the next attempt', async () => {
  const driver = driverIn(
    folderWith(graphOf({ a: { gate: { command: 'echo why\nfalse\ntrue' } } }, { max_retries: 1 })),
  );
  await reaches(await driver.start(), { status: 'incomplete' });
  expect(driver.prompts[1]).toMatch(/exited with 1[\s\S]*\| \| why/);
  expect(runStore(driver.project).unfinishedIds()).toEqual([]);
});

test('a gate that hangs fails at its timeout', async () => {
  const gate = { command: 'sleep 600', timeout: '100ms' };
  const log = await driverIn(folderWith(graphOf({ a: { gate } }, { max_retries: 0 }))).start();
  await reaches(log, { status: 'incomplete' });
  expect(failureOf(log)).toContain('ran past its timeout');
  expect(failureOf(log)).toMatch(/printed nothing\.$/);
});

test('cancelling a loop cancels its gate', async () => {
  const driver = driverIn(folderWith(graphOf({ a: { gate: { command: 'sleep 600' } } })));
  const log = await driver.start();
  const gates = () => runStore(driver.project).unfinished();
  await expect.poll(() => gates()[0]?.state.run.value).toBe('running');
  const [gate] = gates();
  await cancelLoop(driver.contextOf(log));
  expect([gate.refresh().state.run.value, gates()]).toEqual(['cancelled', []]);
});

test('an executor that edits the graph does not change its gate', async () => {
  const dir = folderWith(graphOf({ a: { gate: { files_exist: 'made' } } }, { max_retries: 0 }));
  const log = await driverIn(dir, () => writeFileSync(`${dir}/graph.yaml`, JSON.stringify(graphOf({ a: {} })))).start();
  await reaches(log, { status: 'incomplete' });
  expect(failureOf(log)).toBe('Missing: made');
});

test.each([
  ['source.js', 'paused'],
  ['nohup.out', 'completed'],
])('a loop in which %s changes during every review ends up %s', async (file, status) => {
  const dir = folderWith(graphOf({ a: {} }, { deep_review: true }));
  await reaches(await driverIn(dir, () => appendFileSync(`${dir}/${file}`, 'more\n')).start(), { status });
});

test('a budget that runs out in mid-turn stops that turn', async () => {
  const driver = driverIn(folderWith(graphOf({ a: {} }, { max_tokens: 10 })), () => WORKING);
  const log = await driver.start();
  await reaches(log, { status: 'paused', tokens: 10 });
  await expect.poll(() => new Set(driver.aborted).size).toBe(1);
});

test('a lasting error of the host pauses the loop and is told', async () => {
  const driver = driverIn(folderWith(graphOf({ a: {} })));
  driver.agents.open = failsAfter(driver, PATIENCE_MS, 'The database is locked');
  await driver.start();
  await expect.poll(() => driver.told).toEqual([expect.stringContaining('paused: The database is locked.')]);
});

test('a host that refuses calls while it stops or starts leaves the loop running', async () => {
  const driver = driverIn(folderWith(graphOf({ a: {} })));
  const refuse = failsAfter(driver, PATIENCE_MS / 2, 'OpenCode answered with HTTP 503');
  for (const call of ['open', 'send']) {
    driver.agents[call] = vi.fn(driver.agents[call]).mockImplementationOnce(refuse).mockImplementationOnce(refuse);
  }
  await reaches(await driver.start(), { status: 'completed', nodes: [{ attempts: 1 }] });
});

test.each([
  [[{ is: 'retrying', message: 'Overloaded (request 1)' }], 'outage'],
  [[], 'error'],
])('after %j, a turn that fails with no status has met an %s, whatever the words', async (retries, cause) => {
  const driver = driverIn(folderWith(graphOf({ a: {} })));
  const states = [...retries, WORKING, { is: 'failed', message: 'Overloaded (request 2)', cause: 'error' }];
  driver.agents.look = async () => states.shift() ?? WORKING;
  const { dir } = await driver.start();
  await expect.poll(() => eventsOf(dir).find(({ type }) => type === 'turn.interrupted')).toMatchObject({ cause });
});

test('of two loops started at once in one tree, exactly one runs', async () => {
  const driver = driverIn(folderWith(graphOf({ a: {} })), () => WORKING);
  const outcomes = await Promise.allSettled([driver.start(), driver.start()]);
  expect(outcomes.flatMap(({ reason }) => reason?.message ?? [])).toEqual([expect.stringContaining('is unfinished')]);
  expect(openLoops(driver.project)).toHaveLength(1);
});

test('a turn does not outlive the deletion of its log', async () => {
  const driver = driverIn(folderWith(graphOf({ a: {} })), () => WORKING);
  await driver.start();
  await expect.poll(() => driver.prompts).toHaveLength(1);
  rmSync(driver.project.stateDir, { recursive: true });
  driver.hint();
  await expect.poll(() => driver.aborted).toHaveLength(1);
});

test.each([
  ['comes back paused', {}, 'paused'],
  ['goes on if its gate is still running', { command: 'sleep 600', timeout: '7d' }, 'running'],
])('after a day with no driver, a loop %s', async (_, gate, status) => {
  const dir = folderWith(graphOf({ a: { gate } }));
  const first = driverIn(dir, () => (gate.command ? undefined : WORKING));
  const log = await first.start();
  await expect.poll(() => (gate.command ? runStore(first.project).ids() : first.prompts)).toHaveLength(1);
  await first.stop();

  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + DAY_MS });
  onTestFinished(() => void vi.useRealTimers());
  const second = driverIn(dir);
  await expect.poll(() => second.told).toEqual([expect.stringContaining(status === 'paused' ? '24 hours' : 'goes on')]);
  expect(log.refresh().state.loop.value).toBe(status);
});

test('a loop that was copied in is never driven, and only --fresh starts another in its place', async () => {
  const dir = folderWith(graphOf({ a: {} }));
  const original = driverIn(dir, () => WORKING);
  await original.start();
  await original.stop();
  const copy = tempFolder();
  cpSync(dir, copy, { recursive: true });
  const driver = driverIn(copy);
  const copied = latestLoop(driver.project);
  const { length } = copied;
  await expect(planStart(driver.project, { cwd: copy })).rejects.toThrow('lmas adopt');
  expect(await planStart(driver.project, { cwd: copy, fresh: true })).toMatchObject({ do: 'start' });
  await reaches(await driver.start(), { status: 'completed' });
  expect([copied.refresh().length, driver.prompts.length]).toEqual([length, 1]);
});

test('a node that was about to begin waits for an upstream node that the user reopens in that moment', async () => {
  const driver = driverIn(folderWith(graphOf({ a: {}, b: {} }, { edges: [{ from: 'a', to: 'b' }] })));
  const log = await driver.start();
  await reaches(log, { status: 'completed' });
  await driver.stop();
  await retryNode(driver.contextOf(log), 'a');
  expect(log.offer({ type: 'attempt.started', node: 'b', base: '' })).toBe(false);
});

test('a task that the host refused before storing it is sent whole after the resume', async () => {
  const states = [{ is: 'failed', message: 'A plugin threw', cause: 'error', isUnsent: true }];
  const driver = driverIn(folderWith(graphOf({ a: {} })), () => states.shift());
  const log = await driver.start();
  await reaches(log, { status: 'paused' });
  await resumeLoop(driver.contextOf(log));
  await reaches(log, { status: 'completed' });
  expect(driver.prompts[1]).toBe(driver.prompts[0]);
});

test('a driver goes on with a loop whose entry in the index is deleted', async () => {
  const driver = driverIn(folderWith(graphOf({ a: {}, b: {} })), () => WORKING);
  const log = await driver.start();
  await expect.poll(() => driver.prompts).toHaveLength(1);
  loopStore(driver.project).markFinished(log.id);
  driver.agents.look = async () => ({ is: 'answered', texts: [] });
  driver.hint();
  await reaches(log, { status: 'completed' });
});

test('a loop that is incomplete with no failure names the nodes that were left out', async () => {
  const graph = graphOf({ a: { skip: true }, b: {} }, { edges: [{ from: 'a', to: 'b' }] });
  await reaches(await driverIn(folderWith(graph)).start(), { status: 'incomplete', detail: 'b had to be skipped' });
});

test("a loop pauses if a node's session is deleted, and a retry gives that node a new one", async () => {
  const states = [WORKING];
  const driver = driverIn(folderWith(graphOf({ a: {} })), () => states.shift());
  const log = await driver.start();
  await expect.poll(() => driver.prompts).toHaveLength(1);
  const { look } = driver.agents;
  const deleted = log.refresh().state.nodes.get('a').snapshot.context.conversation.session.session;
  const refuse = failsAfter(driver, PATIENCE_MS, 'No such session');
  driver.agents.look = (turn) => (turn.session.id === deleted ? refuse() : look(turn));
  driver.hint();
  await reaches(log, { status: 'paused', detail: 'No such session' });
  await retryNode(driver.contextOf(log), 'a');
  await resumeLoop(driver.contextOf(log));
  await reaches(log, { status: 'completed' });
});
