import { runOrder } from './frontier.ts';
import type { Graph } from './graph.ts';
import { Topology } from './topology.ts';

/** Whether two of the nodes could work at the same time, whatever the graph's own `parallel` says. */
export function gainsFromParallel(graph: Pick<Graph, 'nodes' | 'edges'>): boolean {
  const topology = new Topology(graph);
  const skipped = new Set<string>();
  const chainLengths = new Map<string, number>();
  let candidates = 0;
  for (const { id, skip, inPlace } of runOrder(topology)) {
    const edges = topology.upstream(id);
    if (skip || edges.some(({ from, type }) => type === 'hard' && skipped.has(from))) skipped.add(id);
    const before = edges.reduce((longest, { from }) => Math.max(longest, chainLengths.get(from) ?? 0), 0);
    const isCandidate = !skipped.has(id) && !inPlace;
    // Some earlier candidate is not on the longest chain that leads here, so not all of them are in one sequence.
    if (isCandidate && before < candidates) return true;
    if (isCandidate) candidates += 1;
    chainLengths.set(id, before + Number(isCandidate));
  }
  return false;
}
