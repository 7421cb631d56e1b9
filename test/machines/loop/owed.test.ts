import fc from 'fast-check';
import { expect, test } from 'vitest';
import { loopDefinition } from '../../../machines/loop/log.ts';
import { doubtAboutRestart } from '../../../machines/loop/owed.ts';
import { DAY_MS } from '../../../machines/node/owed-turn.ts';
import { sketch } from '../../support/graphs.ts';
import { play, single, USAGE } from './play.ts';

const critical = { result: { kind: 'findings', findings: [{ severity: 'critical', title: 'Bad', evidence: '' }] } };
const failing = (...ids) => ({ deep_review: ({ node }) => (ids.includes(node) ? critical : undefined) });
const started = (loop) => loop.events.filter(({ type }) => type === 'attempt.started').map(({ node }) => node);

test('nodes run one at a time, in file order among the ready ones', () => {
  const loop = play(sketch('c', 'b', 'a > c')).run();
  expect([started(loop), loop.view().status, loop.notices]).toEqual([['b', 'a', 'c'], 'completed', ['ended']]);
  expect(loopDefinition.isFinished(loop.state)).toBe(true);
});

test('a failure skips along hard edges, and not along soft ones', () => {
  const loop = play(sketch('a > b > c', 'b ~ d', 'e'), failing('a')).run();
  expect(loop.statuses()).toEqual({ a: 'FAIL', b: 'SKIP', c: 'SKIP', d: 'DONE', e: 'DONE' });
  expect(loop.view()).toMatchObject({ status: 'incomplete', next: { command: 'retry', node: 'a' } });
});

test('a node that lacks a soft upstream may skip itself, which leaves the loop incomplete', () => {
  const graph = sketch('a ~ b');
  graph.nodes[0].skip = true;
  const loop = play(graph, { executor: () => ({ result: { kind: 'work', status: 'skip', summary: 'No data.' } }) });
  expect(loop.run().view()).toMatchObject({ status: 'incomplete', nodes: [{ attempts: 0 }, { note: 'No data.' }] });
});

test('a node marked skip does not keep a loop from completing, and runs if the user retries it', () => {
  const graph = sketch('a', 'b');
  graph.nodes[0].skip = true;
  const loop = play(graph).run();
  expect([loop.view().status, started(loop)]).toEqual(['completed', ['b']]);
  expect(loop.record({ type: 'loop.retried', node: 'a' }).run().statuses()).toEqual({ a: 'DONE', b: 'DONE' });
});

test('retrying a node reopens its finished dependants and no other node', () => {
  const loop = play(sketch('a > b > c', 'b ~ d', 'e')).run();
  loop.record({ type: 'loop.retried', node: 'b' });
  expect(loop.statuses()).toEqual({ a: 'DONE', b: 'NEW', c: 'NEW', d: 'NEW', e: 'DONE' });
  expect(started(loop.run()).slice(5)).toEqual(['b', 'c', 'd']);
});

test('a failed node that is retried gets all its attempts again, and its earlier changes stay up for review', () => {
  const loop = play(single(), failing('a')).run();
  expect(loop.state.nodes.get('a').work.base.tree).toBe('base');
  expect(loop.record({ type: 'loop.retried', node: 'a' }).run().view().nodes).toMatchObject([{ attempts: 8 }]);
});

test.each([
  { type: 'loop.skipped', node: 'a' },
  { type: 'loop.retried', node: 'a' },
  { type: 'loop.cancelled', reason: 'why not' },
])('after $type, the turn that was running is stopped before anything else', (request) => {
  const loop = play(sketch('a', 'b'), { executor: () => null }).run();
  const { session } = loop.conversation().session;
  expect(loop.record(request).owed()).toEqual([{ do: 'tidy', node: 'a' }]);
  expect(loop.state.cleanups[0].sessions[0].session).toBe(session);
  expect(loop.record({ type: 'loop.tidied', usage: USAGE }).view()).toMatchObject(USAGE);
});

test('a pause is recorded before the abort, and costs no attempt', () => {
  const loop = play(single(), { executor: ({ turn }) => (turn === 1 ? null : undefined) }).run();
  loop.record({ type: 'loop.paused', cause: 'user', reason: 'the user asked' });
  expect(loop.owed()).toEqual([
    { do: 'record', event: { type: 'turn.stopping', node: 'a', cause: 'pause' }, node: 'a' },
  ]);
  expect(loop.run().conversation().next).toEqual({ say: 'continue' });
  loop.record({ type: 'loop.resumed' }).record({ type: 'loop.resumed' });
  expect(loop.run().view().nodes).toMatchObject([{ status: 'DONE', attempts: 1 }]);
});

test.each([{ maxTokens: 3 * USAGE.tokens }, { maxCostUsd: 3 * USAGE.cost }])(
  'reaching %o pauses the loop before the next turn, and resuming allows as much again',
  (limit) => {
    const graph = sketch('a > b > c');
    Object.assign(graph.policy, limit);
    const loop = play(graph).run();
    expect([loop.view().status, loop.count('turn.started')]).toEqual(['paused', 3]);
    expect(loop.record({ type: 'loop.resumed' }).run().view().status).toBe('completed');
  },
);

test('a loop with a dead driver is interrupted, and says so once it is taken over', () => {
  const loop = play(single(), { executor: () => null });
  loop.record({ type: 'driver.claimed', driver: 'first' }).run();
  expect(loop.view(false)).toMatchObject({ status: 'interrupted', next: { command: 'run' } });
  expect(loop.record({ type: 'driver.claimed', driver: 'second' }).run().notices).toEqual(['restarted']);
});

test.each([
  ['main', DAY_MS - 1, undefined],
  ['main', DAY_MS, 'stale'],
  ['other', 0, 'branch'],
  [undefined, 0, 'branch'],
])('a restart on branch %s after %i ms is doubted as %s', (branch, now, cause) => {
  expect(doubtAboutRestart(play(single()).state, { branch, activeAt: 0 }, now)?.cause).toBe(cause);
});

test('a node cannot pass unchecked, nor start beside another', () => {
  const loop = play(sketch('a', 'b'), { executor: () => null }).run();
  expect(() => loop.record({ type: 'node.passed', node: 'a' })).toThrow('refused');
  expect(() => loop.record({ type: 'attempt.started', node: 'b', base: '' })).toThrow('refused');
});

test('whatever the roles answer and the user asks, the loop comes to rest with every step accepted', () => {
  const answers = [
    undefined,
    { result: { kind: 'late' } },
    { result: { kind: 'invalid', problem: '' } },
    { result: { kind: 'void', paths: [] } },
    { type: 'turn.interrupted', cause: 'restart' },
    null,
  ];
  const request = fc.constantFrom(
    ...['a', 'b', 'c'].flatMap((node) => ['loop.retried', 'loop.skipped'].map((type) => ({ type, node }))),
    { type: 'loop.paused', cause: 'user', reason: '' },
    { type: 'loop.resumed' },
    { type: 'driver.claimed', driver: 'another' },
  );
  const property = fc.property(
    fc.array(fc.constantFrom(...answers), { maxLength: 30 }),
    fc.array(request),
    (script, requests) => {
      const next = () => script.pop();
      const loop = play(sketch('a > b', 'a ~ c'), { executor: next, deep_review: next, root_cause: next });
      for (const event of requests) if (loopDefinition.accepts(loop.run().state, event)) loop.record(event);
      script.length = 0;
      if (loop.run().view().status === 'paused') loop.record({ type: 'loop.resumed' }).run();
      expect(loopDefinition.isFinished(loop.state)).toBe(true);
    },
  );
  fc.assert(property, { seed: 4, numRuns: 40 });
});
