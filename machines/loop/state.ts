import { initialTransition } from 'xstate';
import { Frontier } from '../graph/frontier.ts';
import type { GraphNode } from '../graph/graph.ts';
import { Topology } from '../graph/topology.ts';
import type { Dated } from '../log-definition.ts';
import type { Usage } from '../node/events.ts';
import { type Attempt, NO_USAGE, type RoleSession } from '../node/history.ts';
import { type NodeSnapshot, nodeMachine } from '../node/machine.ts';
import type { LoopStarted, Notice } from './events.ts';
import { type LoopSnapshot, loopMachine } from './machine.ts';

export type NodeState = {
  spec: GraphNode;
  snapshot: NodeSnapshot;
  /** Those before a retry by the user included. */
  attempts: Attempt[];
  /** The user asked for this node by name, which outweighs `skip: true`. */
  isWanted: boolean;
  /** The snapshot from before changes that no review has passed, kept through a retry so that they get one. */
  unreviewedSince?: string;
};

/** What a node had going when the user cancelled, skipped or retried it. */
export type PendingCleanup = { session?: RoleSession; gate?: string };

/** Updated in place as the log is replayed, so that an event costs the same in a graph of any size. */
export type LoopState = {
  opening: Dated<LoopStarted>;
  loop: LoopSnapshot;
  topology: Topology;
  frontier: Frontier;
  nodes: Map<string, NodeState>;
  /** The one node that is WIP. */
  active?: NodeState;
  usage: Usage;
  /** What had been used when the loop was last resumed from a pause at its budget, which then counts anew. */
  budgetBase: Usage;
  /** The presence that drives the loop, and the one that it is kept for. */
  driver?: string;
  holder?: string;
  /** The git branch that the user last had the loop work on. */
  branch?: string;
  pendingCleanup?: PendingCleanup;
  /** What the user has yet to be told. */
  notice?: Notice;
  endedAt?: number;
};

const [newLoop] = initialTransition(loopMachine);
export const [NEW_NODE] = initialTransition(nodeMachine);

export function openLoop(opening: Dated<LoopStarted>): LoopState {
  const topology = new Topology(opening.graph);
  return {
    opening,
    loop: newLoop,
    topology,
    frontier: new Frontier(topology),
    nodes: new Map(
      topology.nodes.map((spec) => [spec.id, { spec, snapshot: NEW_NODE, attempts: [], isWanted: false }]),
    ),
    usage: NO_USAGE,
    budgetBase: NO_USAGE,
    holder: opening.holder,
    branch: opening.branch,
  };
}

/** Whether the loop still has, or may have, work to do. */
export function isOpen({ loop }: LoopState): boolean {
  return loop.value === 'running' || loop.value === 'paused';
}

export function nodeOf({ nodes }: LoopState, id: string): NodeState {
  const node = nodes.get(id);
  if (!node) throw new Error(`The loop has no node "${id}".`);
  return node;
}

/** The node that is at work, or is about to be. */
export function currentNode(state: LoopState): NodeState | undefined {
  const next = state.active?.spec ?? state.frontier.next();
  return next && nodeOf(state, next.id);
}

/** Whether the node lets its loop count as completed. */
export function isSettled({ snapshot }: NodeState): boolean {
  return snapshot.value === 'done' || snapshot.context.skip?.why === 'marked';
}

/** The session of the role that the node is in, or was last in. */
export function lastSession({ attempts }: NodeState): RoleSession | undefined {
  return attempts.at(-1)?.sessions.at(-1);
}
