import { appendFileSync, renameSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { result } from '../../../fixtures/model/loop-roles.ts';
import { cleanUp } from '../../../plugin/commands/loop-cleanup.ts';
import { planStart } from '../../../plugin/commands/loop-start.ts';
import { recordMove, skipNode } from '../../../runtime/loops/requests.ts';
import { loopView } from '../../../runtime/loops/store.ts';
import { graphOf } from '../../support/loops.ts';
import { eventsOf } from '../../support/runs.ts';
import { gitLoop, held } from './git-loop.ts';
import { driverIn, folderWith, reaches, WORKING } from './stand-in.ts';

/** Moves the clock on in steps that are too short to be taken for sleep, or with `isAsleep` in one. */
async function passTime(driver, ms, isAsleep = false) {
  if (!vi.isFakeTimers()) vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  for (let left = ms; left > 0; left -= isAsleep ? ms : 4000) {
    vi.setSystemTime(Date.now() + (isAsleep ? ms : 4000));
    driver.hint();
    await new Promise(setImmediate);
  }
}

const recorded = (log, type) => expect.poll(() => eventsOf(log.dir).find((event) => event.type === type));
const once = (first) => vi.fn().mockReturnValueOnce(first);

test("an abort that fails stays owed, and the next node does not start beside the skipped one's agent", async () => {
  const driver = driverIn(folderWith(graphOf({ a: {}, b: {} })), once(WORKING));
  const log = await driver.start();
  await expect.poll(() => driver.prompts).toHaveLength(1);
  const promptsAtAbort = [];
  driver.agents.abort = async () => {
    driver.hint();
    if (promptsAtAbort.push(driver.prompts.length) < 3) throw new Error('HTTP 503');
  };
  await skipNode(driver.contextOf(log), 'a');
  await reaches(log, { status: 'completed' });
  expect(promptsAtAbort.slice(0, 3)).toEqual([1, 1, 1]);
});

test('time that the machine slept does not count against a turn', async () => {
  const driver = driverIn(
    folderWith(graphOf({ a: {} }, { subagent_timeout_ms: 60_000, stall_repair_rounds: 0 })),
    once(WORKING),
  );
  const log = await driver.start();
  await expect.poll(() => driver.prompts).toHaveLength(1);
  await passTime(driver, 3_600_000, true);
  await recorded(log, 'driver.slept').toBeDefined();
  driver.agents.look = async () => ({ is: 'answered', texts: [] });
  driver.hint();
  await reaches(log, { status: 'completed', nodes: [{ attempts: 1 }] });
  expect(driver.prompts).toHaveLength(1);
});

test.each([
  ['a provider that is silent is an outage', { isWaitingForModel: true }, 'turn.interrupted', { cause: 'outage' }],
  ['a tool call that hangs fails the attempt', {}, 'attempt.failed', { stage: 'executor' }],
])('at the deadline, %s', async (_, progress, type, expected) => {
  const driver = driverIn(
    folderWith(graphOf({ a: {} }, { subagent_timeout_ms: 8000, stall_repair_rounds: 0 })),
    once({ ...WORKING, ...progress }),
  );
  const log = await driver.start();
  await expect.poll(() => driver.prompts).toHaveLength(1);
  // Steps that a busy driver does not look between count as sleep, which moves the deadline.
  const afterAStep = () => passTime(driver, 4000).then(() => eventsOf(log.dir).find((event) => event.type === type));
  await expect.poll(afterAStep).toMatchObject(expected);
});

test('a turn that repeats a failing call is stopped and nudged, and one with empty answers backs off', async () => {
  const states = [
    { ...WORKING, repeatedFailures: 10 },
    { ...WORKING, emptySteps: 5 },
  ];
  const driver = driverIn(folderWith(graphOf({ a: {} })), () => states.shift());
  const log = await driver.start();
  await reaches(log, { detail: expect.stringContaining('waiting for the provider (its answers are empty)') });
  await passTime(driver, 4000);
  await reaches(log, { status: 'completed', nodes: [{ attempts: 1 }] });
  expect(driver.prompts[1]).toContain('kept repeating a call that fails');
});

test.each([
  ['outgrows its context', { is: 'failed', cause: 'overflow', message: 'Too long' }],
  ['says that it failed', result({ status: 'failed', summary: 'No luck.' })],
])('an executor that %s costs an attempt, and the loop goes on in a new session', async (_, first) => {
  const driver = driverIn(folderWith(graphOf({ a: {}, b: {} })), once(first));
  await reaches(await driver.start(), { status: 'completed', nodes: [{ attempts: 2 }, { attempts: 1 }] });
});

test('a 503 as the loop starts is retried', async () => {
  const driver = driverIn(folderWith(graphOf({ a: {} })));
  driver.parent.defaultsOf = vi.fn(driver.parent.defaultsOf).mockImplementationOnce(async () => {
    driver.hint();
    throw new Error('HTTP 503');
  });
  await reaches(await driver.start(), { status: 'completed' });
});

test('max_cost_usd on a model with no price is refused, unless max_tokens is set too', async () => {
  const start = (limits) => {
    const driver = driverIn(folderWith(graphOf({ a: {} }, limits)));
    driver.agents.check = async () => ({ isPriced: false });
    return driver.start();
  };
  await expect(start({ max_cost_usd: 1 })).rejects.toThrow(
    'max_cost_usd cannot be kept, since opencode: stand/in has no known price',
  );
  await reaches(await start({ max_cost_usd: 1, max_tokens: 1000 }), { status: 'completed' });
});

test("a running turn's latest tool call and its tokens are shown before it ends", async () => {
  const driver = driverIn(folderWith(graphOf({ a: {} })), () => ({ ...WORKING, doing: 'bash: npm test' }));
  await reaches(await driver.start(), { tokens: 10, nodes: [{ doing: 'bash: npm test', tokens: 10 }] });
});

test('a node that has slept for long on a silent job says so once', async () => {
  const loop = await gitLoop({ a: {} }, { roles: { a: (turn) => turn.start('sleep 600') } });
  await loop.until('a', 'sleeping');
  await passTime(loop.driver, 1_900_000, true);
  await expect.poll(() => loop.driver.told).toEqual([expect.stringContaining('has written nothing for a long time')]);
  await passTime(loop.driver, 1_900_000, true);
  await loop.ask('pause');
  expect(eventsOf(loop.log.dir).filter(({ type }) => type === 'node.quiet')).toHaveLength(1);
});

test('a project that is renamed while a node sleeps carries on in its new folder, and runs nothing twice', async () => {
  const job = held();
  const loop = await gitLoop({ a: {}, b: {} }, { roles: { b: (turn) => turn.start(job.command) } });
  await loop.until('b', 'sleeping');
  await loop.driver.stop();
  const moved = `${loop.dir}-moved`;
  renameSync(loop.dir, moved);
  const folders = [];
  const driver = driverIn(moved, (_prompt, { folder }) => void folders.push(folder));
  const { log } = await planStart(driver.project, { cwd: moved });
  recordMove(log, 'parent');
  job.release();
  await reaches(log, { status: 'completed' });
  expect([job.starts(), folders, driver.prompts]).toEqual([
    1,
    [moved],
    [expect.stringMatching(/# Task b[\s\S]*ended as SUCCEEDED/)],
  ]);
});

test('a driver that meets a record of a newer lmas gives up its claim, and nothing aborts or archives the loop', async () => {
  const driver = driverIn(folderWith(graphOf({ a: {} })), () => WORKING);
  const log = await driver.start();
  await expect.poll(() => driver.prompts).toHaveLength(1);
  const { length, state } = log.refresh();
  appendFileSync(
    log.file,
    `\t${JSON.stringify({ seq: length, id: 'x', at: 1, by: 'new', type: 'loop.new', needs: 3 })}\n`,
  );
  await expect.poll(() => log.world.jobs.isAlive(state.driver)).toBe(false);
  await expect(cleanUp(driver.project, false, async () => {})).rejects.toThrow('Upgrade lmas.');
  expect([driver.aborted, log.exists, loopView(log).nodes[0].status]).toEqual([[], true, 'WIP']);
});
