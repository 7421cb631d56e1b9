import { expect, test } from 'vitest';
import { Frontier } from '../../../machines/graph/frontier.ts';
import { Topology } from '../../../machines/graph/topology.ts';
import { sketch } from '../../support/graphs.ts';

function runAll(frontier, failing = []) {
  const order = [];
  for (let node = frontier.next(); node; node = frontier.next()) {
    const outcome = failing.includes(node.id) ? 'FAIL' : 'DONE';
    frontier.set(node.id, frontier.blocker(node.id) ? 'SKIP' : outcome);
    order.push(`${node.id} ${frontier.status(node.id)}`);
  }
  return order;
}

const frontierOf = (...lines) => new Frontier(new Topology(sketch(...lines)));

test('ready nodes go in file order, and a node waits for both kinds of edge', () => {
  expect(runAll(frontierOf('9', '2', '5 > 9', '1 ~ 9'))).toEqual(['2 DONE', '5 DONE', '1 DONE', '9 DONE']);
});

test('a failure skips along hard edges and stops at a soft one', () => {
  const frontier = frontierOf('a > b > c ~ d > e');
  expect(runAll(frontier, ['a'])).toEqual(['a FAIL', 'b SKIP', 'c SKIP', 'd DONE', 'e DONE']);
  expect(frontier.unmet('d')).toMatchObject([{ from: 'c', type: 'soft' }]);
});

test('a node in progress is not offered again and holds its dependants back', () => {
  const frontier = frontierOf('a > b');
  frontier.set('a', 'WIP');
  expect(frontier.next()).toBeUndefined();
});

test('reopened nodes run again in order', () => {
  const topology = new Topology(sketch('d', 'a > b ~ d', 'a > c > d', 'e'));
  const frontier = new Frontier(topology);
  runAll(frontier);
  for (const id of ['b', ...topology.dependants(['b'])]) frontier.set(id, 'NEW');
  expect(runAll(frontier)).toEqual(['b DONE', 'd DONE']);
  expect(topology.dependants(['a'])).toEqual(['d', 'b', 'c']);
});
