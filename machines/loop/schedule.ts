import { modelName } from '../graph/models.ts';
import type { NodeEvent } from '../node/events.ts';
import type { Limits } from '../node/owed-turn.ts';
import { questionOf, roleOf } from '../node/view.ts';
import { modelOf } from './models.ts';
import { type LoopState, type NodeState, nodeOf } from './state.ts';

export const MARKED_SKIP = 'the graph marks it skip';

/** The start or the skip of the next node, if there is room for one. */
export function nextNodeEvent(state: LoopState): NodeEvent | undefined {
  const { frontier, opening } = state;
  const active = [...state.active];
  if (active.some(({ snapshot }) => !snapshot.context.isIsolated)) return undefined;
  const { parallel } = opening.graph.policy;
  if (active.filter((node) => holdsSlot(node, parallel)).length >= parallel) return undefined;
  // Each node that waits to land holds a worktree, so nodes must not start faster than they can land.
  if (landingQueue(active).length > parallel) return undefined;
  // A node that works in place waits until it can be alone, and holds up no other meanwhile.
  const spec = frontier.next(({ id }) => active.length === 0 || runsIsolated(state, nodeOf(state, id)));
  if (!spec) return undefined;
  const next = nodeOf(state, spec.id);
  const node = spec.id;
  if (spec.skip && !next.isWanted) return { type: 'node.skipped', node, why: 'marked', reason: MARKED_SKIP };
  const edge = frontier.blocker(node);
  if (!edge) return { type: 'attempt.started', node, isIsolated: runsIsolated(state, next), keeps: next.keeps };
  const fate = frontier.status(edge.from) === 'FAIL' ? 'failed' : 'was skipped';
  return { type: 'node.skipped', node, why: 'upstream', reason: `${edge.from} ${fate}` };
}

/** Whether a node asks the user something, and no other can move meanwhile. */
export function waitsOnlyForUser(state: LoopState): boolean {
  const active = [...state.active];
  return (
    active.length > 0 &&
    active.every(({ snapshot }) => questionOf(snapshot)) &&
    state.cleanups.length === 0 &&
    !nextNodeEvent(state)
  );
}

export function wantsWorktrees({ opening }: LoopState): boolean {
  const { parallel, isolate } = opening.graph.policy;
  return isolate || parallel > 1;
}

/** What the other nodes at work let this one do. */
export function limitsOf(state: LoopState, node: NodeState): Omit<Limits, 'budget'> {
  const active = [...state.active];
  const turns = active.filter(({ snapshot }) => snapshot.context.conversation.turn && !questionOf(snapshot));
  // While a provider is down, only the first node that met the outage tries it again.
  const prober = active.find(
    (other) => other.snapshot.context.conversation.outage && providerOf(state, other) === providerOf(state, node),
  );
  const queue = landingQueue(active);
  const isFree = queue.every(({ snapshot }) => snapshot.value === 'queued');
  const [first] = queue.sort((a, b) => (a.snapshot.context.queuedAt ?? 0) - (b.snapshot.context.queuedAt ?? 0));
  return {
    mayStartTurn: turns.length < state.opening.graph.policy.parallel && (prober ?? node) === node,
    mayLand: isFree && first === node,
  };
}

function landingQueue(active: NodeState[]): NodeState[] {
  return active.filter(({ snapshot }) => snapshot.context.queuedAt !== undefined && snapshot.value !== 'gateBlocked');
}

/** Work that has not landed stays in a worktree, whatever the graph says by now. */
function runsIsolated(state: LoopState, { spec, work }: NodeState): boolean {
  return work?.worktree !== undefined || (wantsWorktrees(state) && !state.preparation?.whyInPlace && !spec.inPlace);
}

/** A node gives up its slot while it sleeps or waits for the user. Where there are several slots, also while it lands. */
function holdsSlot({ snapshot }: NodeState, parallel: number): boolean {
  return (
    snapshot.value !== 'sleeping' &&
    !questionOf(snapshot) &&
    (parallel === 1 || snapshot.context.queuedAt === undefined)
  );
}

function providerOf(state: LoopState, node: NodeState): string {
  const { agent, provider } = modelOf(state, node.spec, roleOf(node.snapshot));
  return modelName({ agent, model: provider });
}
