import { describe, expect, test } from 'vitest';
import { DAY_MS } from '../../../machines/node/owed-turn.ts';
import { play, RESULTS, single } from '../loop/play.ts';

const FULL_GATE = { files_exist: 'out', command: 'check', checklist: 'It works' };
const failing = () => ({ outcome: 'failed', exitCode: 7, report: '| boom' });
const interrupted = (cause, detail?) => ({ type: 'turn.interrupted', cause, detail });
const work = (status, summary = '') => ({ result: { kind: 'work', status, summary } });
const invalid = () => ({ result: { kind: 'invalid', problem: 'No block.' } });
const failures = (loop) => loop.state.nodes.get('a').attempts.map(({ failure }) => failure);

describe('verification', () => {
  test('a node passes files, command, checklist and deep review, in that order', () => {
    const loop = play(single(FULL_GATE)).run();
    const steps = loop.events
      .map(({ type, role }) => role ?? type)
      .filter((step) => !/^(turn|loop|final)\.|examined/.test(step));
    expect([...new Set(steps)].slice(1)).toEqual([
      ...['executor', 'work.submitted', 'files.found', 'gate.started', 'gate.ended'],
      ...['light_review', 'deep_review', 'node.passed'],
    ]);
  });

  test('with no checklist and no deep review, no reviewer is asked', () => {
    const loop = play(single({ command: 'check' }, { deep_review: false })).run();
    expect([loop.sessions(), loop.statuses()]).toEqual([['executor'], { a: 'DONE' }]);
  });

  test('attempts that all fail are bounded, get one diagnosis and no review, and end with its cause', () => {
    const loop = play(single(FULL_GATE), { gate: failing }).run();
    expect(loop.sessions()).toEqual(['executor', 'executor', 'executor', 'executor', 'root_cause']);
    expect(loop.view().nodes).toMatchObject([{ status: 'FAIL', attempts: 4, note: 'The check is wrong.' }]);
    expect(failures(loop)[0].reason).toBe("The gate's command exited with 7.\nCommand: check\n| boom");
  });

  test.each([
    ['passes', 5, 'DONE'],
    ['fails', 6, 'FAIL'],
  ])('advice buys one last attempt, which %s', (_, passesAt, status) => {
    const loop = play(single(FULL_GATE), {
      gate: ({ attempt }) => (attempt < passesAt ? failing() : undefined),
      root_cause: () => ({ result: { ...RESULTS.root_cause, advice: 'Do it differently.' } }),
    }).run();
    expect(loop.view().nodes).toMatchObject([{ status, attempts: 5 }]);
    expect(loop.count('node.escalated')).toBe(1);
  });

  test('a root cause that never answers leaves the last failure as the cause', () => {
    const loop = play(single(FULL_GATE, { max_retries: 0 }), { gate: failing, root_cause: invalid }).run();
    expect(loop.view().nodes).toMatchObject([{ status: 'FAIL', note: expect.stringContaining('exited with 7') }]);
  });

  test('a minor finding passes', () => {
    const findings = [{ severity: 'minor', title: 'Naming', evidence: '' }];
    const loop = play(single(), { deep_review: () => ({ result: { kind: 'findings', findings } }) }).run();
    expect(loop.view().nodes).toMatchObject([{ status: 'DONE', attempts: 1 }]);
  });

  test.each(['light_review', 'deep_review'])(
    'an invalid %s is asked for again, then of a new session, and then pauses',
    (role) => {
      const world = { [role]: invalid };
      const loop = play(single(FULL_GATE, { max_retries: 0 }), world).run();
      expect([loop.count('result.refused'), loop.sessions().filter((each) => each === role).length]).toEqual([2, 2]);
      expect(loop.view()).toMatchObject({ status: 'paused', nodes: [{ status: 'WIP', attempts: 1 }] });
      world[role] = undefined;
      expect(loop.record({ type: 'loop.resumed' }).run().view().nodes).toMatchObject([{ status: 'DONE', attempts: 1 }]);
    },
  );

  test('a review during which the tree changed is void, and the gate is run again on the new tree', () => {
    const voided = { result: { kind: 'void', paths: ['x'] } };
    const once = play(single(FULL_GATE), { deep_review: () => (once.count('review.voided') ? undefined : voided) });
    expect(once.run().view().nodes).toMatchObject([{ status: 'DONE', attempts: 1 }]);
    expect(once.count('gate.ended')).toBe(2);
  });

  test('a tree that keeps changing under its reviews pauses the loop, and costs no attempt', () => {
    const loop = play(single(), { deep_review: () => ({ result: { kind: 'void', paths: ['x'] } }) }).run();
    expect(loop.view()).toMatchObject({ status: 'paused', nodes: [{ status: 'WIP', attempts: 1 }] });
    expect(loop.record({ type: 'loop.resumed' }).run().count('review.voided')).toBe(4);
  });

  test('a lost gate is run again at no cost, and the loop pauses if that keeps happening', () => {
    const loop = play(single(FULL_GATE), { gate: () => ({ outcome: 'lost' }) }).run();
    expect(loop.view()).toMatchObject({ status: 'paused', nodes: [{ attempts: 1 }] });
    expect(loop.count('gate.started')).toBe(3);
  });

  test('an executor may not skip a task that lacks nothing', () => {
    const loop = play(single({}, { max_retries: 0 }), { executor: () => work('skip') }).run();
    expect(loop.statuses()).toEqual({ a: 'FAIL' });
  });

  test("an executor's garbled block is asked for again once, and then the gate decides", () => {
    const loop = play(single(FULL_GATE), { executor: invalid }).run();
    expect([loop.count('result.refused'), loop.statuses()]).toEqual([1, { a: 'DONE' }]);
  });
});

describe('time', () => {
  test('a turn past its deadline is nudged in the same session, twice, and then the attempt fails', () => {
    const loop = play(single({}, { subagent_timeout_ms: 1000 }), { executor: () => null }).run();
    loop.now = 999;
    expect(loop.owed()).toEqual([{ do: 'poll', node: 'a' }]);
    for (const now of [1000, 2000]) {
      loop.now = now;
      expect(loop.run().conversation().next).toEqual({ say: 'nudge' });
    }
    expect(loop.sessions()).toEqual(['executor']);
    loop.now = 3000;
    expect(failures(loop.run())).toMatchObject([{ reason: 'The executor ran out of time 3 times.' }, undefined]);
  });

  test('a sleeping node has no deadline, and wakes in the same session', () => {
    const world = { executor: ({ turn }) => (turn === 1 ? { jobs: ['job'] } : undefined), jobs: () => null };
    const loop = play(single({}, { deep_review: false }), world).run();
    loop.now = 30 * DAY_MS;
    expect(loop.owed()).toEqual([{ do: 'await-jobs', node: 'a' }]);
    world.jobs = undefined;
    expect([loop.run().statuses(), loop.sessions()]).toEqual([{ a: 'DONE' }, ['executor']]);
  });

  test('a turn that a restart cut after it handed a job off sleeps, and is not told to go on', () => {
    const loop = play(single(), { executor: () => ({ ...interrupted('restart'), jobs: ['job'] }), jobs: () => null });
    expect(loop.run().view().detail).toBe('a: sleeping on job');
  });

  test('past max_sleeps the loop pauses, and resuming allows as many again', () => {
    const loop = play(single({}, { max_sleeps: 2 }), { executor: () => ({ jobs: ['job'] }) }).run();
    expect([loop.view().status, loop.count('node.woken')]).toEqual(['paused', 2]);
    expect(loop.record({ type: 'loop.resumed' }).run().count('node.woken')).toBe(5);
  });

  test('a restart takes the old deadline away', () => {
    const loop = play(single(), { executor: () => null }).run();
    loop.now = DAY_MS;
    expect(loop.record({ type: 'driver.claimed', driver: 'next' }).owed()).toEqual([{ do: 'poll', node: 'a' }]);
    expect(loop.conversation().turn.deadline).toBeUndefined();
  });
});

describe('trouble', () => {
  test('an outage costs no attempt: the loop backs off, and pauses after 24 hours', () => {
    const loop = play(single(), { executor: () => interrupted('outage', 'Quota') }).run();
    expect(loop.view().detail).toBe('a: executing, waiting for the provider (Quota)');
    const turnsAt = (now) => Object.assign(loop, { now }).run().count('turn.started');
    expect([1999, 2000, 5999, 6000].map(turnsAt)).toEqual([1, 2, 2, 3]);
    turnsAt(DAY_MS);
    expect(loop.view()).toMatchObject({ status: 'paused', nodes: [{ attempts: 1 }] });
    expect(loop.record({ type: 'loop.resumed' }).run().view().status).toBe('running');
  });

  test('a turn that the host is retrying has no deadline, but the same 24 hours', () => {
    const loop = play(single(), { executor: () => null }).run();
    loop.record({ type: 'turn.held', node: 'a', cause: 'outage', detail: 'Overloaded' }).now = DAY_MS - 1;
    expect(loop.owed()).toEqual([{ do: 'poll', node: 'a' }]);
    expect(loop.conversation().turn.deadline).toBeUndefined();
    loop.now = DAY_MS;
    expect(loop.run().view().status).toBe('paused');
  });

  test.each(['user', 'error'])('a turn cut short by the %s pauses the loop until it is resumed', (cause) => {
    const loop = play(single(), { executor: ({ turn }) => (turn === 1 ? interrupted(cause, 'Why') : undefined) }).run();
    expect([loop.view().status, loop.notices]).toEqual(['paused', ['paused']]);
    expect(loop.record({ type: 'loop.resumed' }).run().view().nodes).toMatchObject([{ status: 'DONE', attempts: 1 }]);
  });

  test('a turn that keeps killing its host is not recovered for ever', () => {
    const loop = play(single(), { executor: () => interrupted('restart') }).run();
    expect([loop.view().status, loop.count('turn.started')]).toEqual(['paused', 6]);
  });

  test('a prompt that never reached the host is sent as it was', () => {
    const loop = play(single(), { executor: () => ({ ...interrupted('error'), wasSent: false }) }).run();
    expect(loop.conversation().next).toEqual({ say: 'task' });
  });
});

describe('people', () => {
  test('a blocked node says why once, owes nothing, and passes the answer to the same session', () => {
    const loop = play(single(), { executor: ({ turn }) => (turn === 1 ? work('blocked', 'Which?') : null) }).run();
    loop.now = DAY_MS;
    expect(loop.run().view()).toMatchObject({ status: 'waiting', question: { node: 'a', text: 'Which?' } });
    expect([loop.notices, loop.owed()]).toEqual([['waiting'], []]);
    loop.record({ type: 'node.answered', node: 'a', text: 'That one.' }).run();
    expect([loop.conversation().next, loop.sessions()]).toEqual([{ say: 'answer', text: 'That one.' }, ['executor']]);
  });

  test('an answer to a permission request outlives a restart, and holds for that request alone', () => {
    const ask = (detail) => loop.record({ type: 'turn.held', node: 'a', cause: 'permission', detail }).view().status;
    const loop = play(single(), { executor: () => null }).run();
    expect(ask('bash: rm x')).toBe('waiting');
    loop.record({ type: 'permission.answered', node: 'a', text: 'yes' });
    loop.record({ ...interrupted('restart'), node: 'a', usage: { tokens: 0, cost: 0 }, jobs: [], wasSent: true }).run();
    expect([ask('bash: rm x'), ask('bash: rm y')]).toEqual(['running', 'waiting']);
  });
});
