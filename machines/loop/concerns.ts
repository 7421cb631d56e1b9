import type { ConcernKind } from '../graph/graph.ts';
import type { Concern } from '../node/concerns/concern.ts';
import { foundConcerns } from '../node/task.ts';
import { statusOf } from '../node/view.ts';
import { isOnlyInWorktree } from '../node/work.ts';
import type { LoopState, NodeState } from './state.ts';

/** `allowed` by the graph in advance, or `accepted` by the user afterwards. */
export type SettledConcern = Concern & { by: 'allowed' | 'accepted' };

export function allowedKinds({ opening }: LoopState, { spec, hasNewBranch }: NodeState): ConcernKind[] {
  return [...opening.graph.allow, ...spec.allow, ...(hasNewBranch ? (['moved-git'] as const) : [])];
}

/** A node's concerns: those that keep its loop from being `completed`, and the others. */
export function concernsOf(state: LoopState, node: NodeState): { open: Concern[]; settled: SettledConcern[] } {
  const allowed = allowedKinds(state, node);
  const open: Concern[] = [];
  const settled: SettledConcern[] = [];
  for (const concern of [...ownConcerns(node), ...node.finalConcerns]) {
    const isAccepted = node.accepted.some(({ kind, detail }) => kind === concern.kind && detail === concern.detail);
    if (allowed.includes(concern.kind)) settled.push({ ...concern, by: 'allowed' });
    else if (isAccepted) settled.push({ ...concern, by: 'accepted' });
    else open.push(concern);
  }
  return { open, settled };
}

export function doubtedNodes(state: LoopState): NodeState[] {
  return [...state.nodes.values()].filter((node) => concernsOf(state, node).open.length > 0);
}

function ownConcerns({ snapshot, findings, work }: NodeState): Concern[] {
  const status = statusOf(snapshot);
  const found = foundConcerns(snapshot.context, findings);
  if (status === 'DONE' || (status === 'WIP' && snapshot.context.wasTold)) return found;
  // A node that is not DONE may still have changed the user's tree, unless all its work is in a worktree.
  return isOnlyInWorktree(work) && status !== 'WIP' ? [] : found.filter(({ kind }) => kind !== 'no-change');
}
