import type { ConcernKind, GraphNode, Policy } from '../graph/graph.ts';
import { type Concern, listNames } from './concerns/concern.ts';
import type { NodeContext } from './context.ts';
import type { Findings } from './work.ts';

/** A node in its place in the loop. */
export type Task = {
  spec: GraphNode;
  policy: Policy;
  /** Whether a node before it, over a soft edge, is not DONE. Only then may its executor skip it. */
  lacksUpstream: boolean;
  /** What to give as the cause if the node fails: its diagnosis, or else its last failure. */
  cause: string;
  findings?: Findings;
  /** The kinds of concern that the graph accepts in advance. */
  allowed: ConcernKind[];
};

/** What the node's own changes and its gate's runs have shown so far. */
export function foundConcerns({ gate, swapped }: NodeContext, findings: Findings | undefined): Concern[] {
  const concerns = [...(findings?.concerns ?? [])];
  if (swapped?.result && swapped.result.outcome !== 'succeeded') {
    const paths = listNames(findings?.checks.map(({ path }) => path) ?? []);
    concerns.push({ kind: 'changed-checks', detail: `The gate passes only with this node's changes to ${paths}.` });
  }
  if (gate?.isUnchanged && gate.result?.outcome === 'succeeded') {
    concerns.push({ kind: 'flaky-gate', detail: 'The gate failed and then passed, with no change in between.' });
  }
  return concerns;
}

export function unallowedConcerns(context: NodeContext, { findings, allowed }: Task): Concern[] {
  return foundConcerns(context, findings).filter(({ kind }) => !allowed.includes(kind));
}
