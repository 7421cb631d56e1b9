import { expect, test } from 'vitest';
import { gainsFromParallel } from '../../../machines/graph/parallel.ts';
import { sketch } from '../../support/graphs.ts';

test.each([
  ['one node', ['a'], {}, false],
  ['a chain with a short cut', ['a > b ~ c', 'a > c'], {}, false],
  ['two unrelated nodes', ['a', 'b'], {}, true],
  ['a fork', ['a > b > d', 'a > c > d'], {}, true],
  ['a fork with one side in place', ['a > b > d', 'a > c > d'], { c: { inPlace: true } }, false],
  ['a chain through a node in place', ['a > b > c'], { b: { inPlace: true } }, false],
  ['a fork behind a skipped node', ['a > b', 'a > c', 'd'], { a: { skip: true } }, false],
  ['a soft fork behind a skipped node', ['a ~ b', 'a ~ c'], { a: { skip: true } }, true],
])('%s', (_, lines, changes, gains) => {
  const { nodes, edges } = sketch(...lines);
  expect(gainsFromParallel({ nodes: nodes.map((node) => ({ ...node, ...changes[node.id] })), edges })).toBe(gains);
});
