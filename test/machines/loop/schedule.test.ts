import { expect, test } from 'vitest';
import { planAmendment } from '../../../machines/loop/amend.ts';
import { modelOf } from '../../../machines/loop/models.ts';
import { DAY_MS } from '../../../machines/node/owed-turn.ts';
import { sketch } from '../../support/graphs.ts';
import { play, single } from './play.ts';

const started = (loop) => loop.events.filter(({ type }) => type === 'attempt.started').map(({ node }) => node);
const outage = (more = {}) => ({ type: 'turn.interrupted', cause: 'outage', detail: 'Overloaded', ...more });

function parallel(width, ...lines) {
  const graph = sketch(...lines);
  Object.assign(graph.policy, { parallel: width, deepReview: false });
  for (const node of graph.nodes) node.gate.command = `check ${node.id}`;
  return graph;
}

test('side by side, the nodes with the longest chain behind them start first, and no more than the width', () => {
  const loop = play(parallel(2, 'a', 'b > e', 'c > d > f'), { executor: () => null }).run();
  expect(started(loop)).toEqual(['c', 'b']);
});

test('an in_place node waits to be alone, and holds up no other meanwhile', () => {
  const graph = parallel(3, 'a', 'b', 'c');
  graph.nodes[1].inPlace = true;
  const world = { executor: () => null };
  const loop = play(graph, world).run();
  expect(started(loop)).toEqual(['a', 'c']);
  world.executor = undefined;
  expect([loop.run().view().status, loop.events.findLast(({ type }) => type === 'attempt.started')]).toMatchObject([
    'completed',
    { node: 'b', isIsolated: false },
  ]);
});

test("one provider's outage is probed by one node, and the others go on once it is over", () => {
  const world = { executor: () => outage() };
  const loop = play(parallel(3, 'a', 'b', 'c'), world).run();
  const before = loop.count('turn.started');
  loop.now = 2000;
  expect(loop.run().count('turn.started')).toBe(before + 1);
  world.executor = undefined;
  loop.now = 10_000;
  expect(loop.run().view()).toMatchObject({
    status: 'completed',
    nodes: [{ attempts: 1 }, { attempts: 1 }, { attempts: 1 }],
  });
});

test('a limit whose end the provider names is sat out, even for days', () => {
  const loop = play(single(), {
    executor: ({ turn }) => (turn === 1 ? outage({ retryAt: 3 * DAY_MS }) : undefined),
  }).run();
  loop.now = 3 * DAY_MS - 1;
  expect([loop.run().view().status, loop.count('turn.started')]).toEqual(['running', 1]);
  loop.now += 1;
  expect(loop.run().view().status).toBe('completed');
});

test('a permission request ends an outage, so that a later one has its own 24 hours', () => {
  const loop = play(single(), { executor: () => null }).run();
  const hold = (cause) => loop.record({ type: 'turn.held', node: 'a', cause, detail: cause });
  hold('outage');
  hold('permission').now = DAY_MS + 3_600_000;
  expect(hold('outage').run().view().status).toBe('running');
});

test('a node keeps its place in the landing queue while its merged tree is checked', () => {
  const world = {
    land: ({ node, snapshot }) =>
      node === 'a' && snapshot.context.merges === 0 ? { type: 'landing.deferred' } : undefined,
    gate: ({ snapshot }) => (snapshot.context.merges > 0 ? null : undefined),
  };
  const loop = play(parallel(2, 'a', 'b'), world).run();
  expect(loop.view().nodes.map(({ note }) => note)).toEqual(['checking', 'waiting to land']);
  world.gate = undefined;
  expect(
    loop
      .run()
      .events.filter(({ type }) => type === 'node.passed')
      .map(({ node }) => node),
  ).toEqual(['a', 'b']);
});

test('no node starts while more wait to land than may work at once', () => {
  const loop = play(parallel(2, ...'abcdefgh'), { land: () => null }).run();
  expect(started(loop)).toEqual([...'abcd']);
});

test('a merge that keeps failing goes back three times, and then costs the attempt', () => {
  const graph = parallel(2, 'a');
  graph.policy.maxRetries = 0;
  const loop = play(graph, {
    land: () => ({ type: 'landing.deferred' }),
    merge: () => ({ conflicts: ['CONFLICT in x'] }),
  }).run();
  expect([loop.count('landing.returned'), loop.statuses()]).toEqual([3, { a: 'FAIL' }]);
});

test('a gate that took over ten minutes is not repeated on the final tree, and the others are', () => {
  const loop = play(parallel(1, 'a > b > c'), {
    gate: ({ node }) => ({ ms: node === 'a' ? 600_001 : 1 }),
    final: () => ({ outcome: 'failed', exitCode: 1 }),
  });
  loop.run();
  const { whyUnchecked } = loop.state.nodes.get('a');
  expect([loop.view().status, whyUnchecked, loop.concerns().a]).toEqual(['unverified', 'it took over ten minutes', []]);
  expect(Object.values(loop.concerns()).flat()).toEqual(['broken-gate']);
});

test.each([
  ['its name', (graph) => Object.assign(graph.nodes[1], { name: 'New' }), { kept: ['a', 'b', 'c', 'd'] }],
  ['its task', (graph) => Object.assign(graph.nodes[1], { description: 'New' }), { reopened: ['b', 'c'] }],
  ['its gate', (graph) => Object.assign(graph.nodes[1].gate, { command: 'new' }), { rechecked: ['b', 'c'] }],
  ['an edge into it', (graph) => Object.assign(graph.edges[0], { type: 'soft' }), { reopened: ['b', 'c'] }],
  ["the graph's constraints", (graph) => graph.constraints.push('New'), { kept: [] }],
])('amending %s of a finished node', (_, change, expected) => {
  const graph = parallel(1, 'a > b > c', 'd');
  const loop = play(structuredClone(graph)).run();
  change(graph);
  expect(planAmendment(loop.state, graph)).toMatchObject(expected);
});

test("a role's agent and model come from the node, the graph, the command line and then OpenCode's session", () => {
  const graph = single({}, { model_overrides: { review: { agent: 'codex' } } });
  const preparation = { models: {}, speaker: { agent: 'build', model: { provider: 'p', model: 'm' } } };
  const choice = (role, agent, flags = {}) =>
    modelOf({ opening: { graph, agent, flags }, preparation }, graph.nodes[0], role);
  expect(choice('executor', 'opencode')).toEqual({ agent: 'opencode', provider: 'p', model: 'm' });
  expect(choice('executor', 'claude')).toEqual({ agent: 'claude' });
  expect(choice('executor', 'claude', { model: { model: 'sonnet' } })).toEqual({ agent: 'claude', model: 'sonnet' });
  expect(choice('deep_review', 'claude', { model: { model: 'sonnet' } })).toEqual({ agent: 'codex' });
});
