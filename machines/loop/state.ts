import { initialTransition } from 'xstate';
import { Frontier, longestChainFirst } from '../graph/frontier.ts';
import type { Graph, GraphNode } from '../graph/graph.ts';
import { Topology } from '../graph/topology.ts';
import type { Dated } from '../log-definition.ts';
import type { Checkpoint, Concern } from '../node/concerns/concern.ts';
import type { Usage } from '../node/events.ts';
import { type Attempt, NO_USAGE, type RoleSession } from '../node/history.ts';
import { type NodeSnapshot, nodeMachine } from '../node/machine.ts';
import { statusOf } from '../node/view.ts';
import type { Findings, Work } from '../node/work.ts';
import type { Commit, FinalPlan, LoopEventOf, LoopStarted, Notice, Preparation, UndoResult } from './events.ts';
import { type LoopSnapshot, loopMachine } from './machine.ts';

/** A retry by the user replaces `snapshot`, and keeps the node's attempts and work. */
export type NodeState = {
  spec: GraphNode;
  snapshot: NodeSnapshot;
  attempts: Attempt[];
  /** The loop's count of `steps` at the node's latest event. It orders nodes where their times are equal. */
  lastStep: number;
  work?: Work;
  findings?: Findings;
  /** The tree that its gate last passed or failed on, and how that run went. */
  evidence?: { tree: string; ms: number; hasServices: boolean };
  /** What the final check found, or why it passed this node's gate over. */
  finalConcerns: Concern[];
  whyUnchecked?: string;
  accepted: Concern[];
  /** The user let the loop go on after the branch had changed under this node's turn. */
  hasNewBranch?: boolean;
  /** The user asked for this node by name, which outweighs `skip: true`. */
  isWanted?: boolean;
  hint?: string;
  /** Its next attempt begins with the gate, on the work that is there. */
  keeps?: 'work' | 'reviewed';
  /** Names its latest landing, so that one that was cut short is finished and not begun again. */
  landing?: string;
  commit?: Commit;
  /** All the commits that hold its work, the oldest first. */
  commits?: string[];
};

/** What is left to do for an attempt that has ended or was dropped, or for a final check that was. */
export type PendingCleanup = {
  node?: NodeState;
  /** To be stopped, with their services. The first is the one that was at work. */
  sessions: RoleSession[];
  /** Runs of a gate or a setup, to be cancelled, and their swapped checks put back in `folder`. */
  runs: string[];
  folder?: string;
  landing?: string;
  /** The key of a worktree that is free afterwards. */
  releases?: string;
  commits?: boolean;
};

/** The check of all gates on the final tree. `runs` are those still to come, of which the first may have a `run`. */
export type FinalCheck = FinalPlan & { run?: string; folder?: string; lostRuns: number; failedSetup?: string };

/** Updated in place as the log is replayed, so that an event costs the same in a graph of any size. */
export type LoopState = {
  /** The first record, with whatever amending or moving the loop has replaced. */
  opening: Dated<LoopStarted>;
  loop: LoopSnapshot;
  topology: Topology;
  frontier: Frontier;
  nodes: Map<string, NodeState>;
  /** Those that amending took out of the graph. */
  removed: NodeState[];
  /** The nodes that are WIP. */
  active: Set<NodeState>;
  preparation?: Preparation;
  /** Whether `preparation` is for the graph as it is now. */
  isPrepared: boolean;
  start?: Checkpoint;
  /** Each node's last snapshot when the user last amended the loop. Its edits to the graph's file up to there are approved. */
  graphEdits: Map<string, string | undefined>;
  movedTo?: string;
  usage: Usage;
  /** What had been used when the loop was last resumed from a pause at its budget, which then counts anew. */
  budgetBase: Usage;
  /** The liveness token of the process that drives the loop. */
  driver?: string;
  /** While the process with this token lives, no other may become the driver. */
  holder?: string;
  /** The git branch that the user last had the loop work on. */
  branch?: string;
  cleanups: PendingCleanup[];
  final: FinalCheck | 'due' | 'done';
  undoing?: LoopEventOf<'undo.started'> & { id: string };
  lastUndo?: UndoResult;
  /** Counts the events of nodes. */
  steps: number;
  /** Counts landings and undos, to name each. */
  writes: number;
  /** What the user has yet to be told. */
  notice?: Notice;
  endedAt?: number;
};

const [newLoop] = initialTransition(loopMachine);
export const [NEW_NODE] = initialTransition(nodeMachine);

export function openLoop(opening: Dated<LoopStarted>): LoopState {
  return {
    opening,
    loop: newLoop,
    ...layOut(opening.graph, new Map()),
    removed: [],
    active: new Set(),
    isPrepared: false,
    graphEdits: new Map(),
    usage: NO_USAGE,
    budgetBase: NO_USAGE,
    holder: opening.holder,
    branch: opening.branch,
    cleanups: [],
    final: 'due',
    steps: 0,
    writes: 0,
  };
}

/** The state of a graph's nodes. Those in `known` keep theirs. */
export function layOut(
  graph: Graph,
  known: Map<string, NodeState>,
): Pick<LoopState, 'topology' | 'frontier' | 'nodes'> {
  const topology = new Topology(graph);
  const frontier = new Frontier(topology, graph.policy.parallel > 1 ? longestChainFirst(topology) : graph.nodes);
  const nodes = new Map<string, NodeState>();
  for (const spec of graph.nodes) {
    const node = known.get(spec.id) ?? {
      spec,
      snapshot: NEW_NODE,
      attempts: [],
      lastStep: 0,
      finalConcerns: [],
      accepted: [],
    };
    nodes.set(spec.id, Object.assign(node, { spec }));
    frontier.set(spec.id, statusOf(node.snapshot));
  }
  return { topology, frontier, nodes };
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

/** Whether the node lets its loop count as completed. */
export function isSettled({ snapshot }: NodeState): boolean {
  return snapshot.value === 'done' || snapshot.context.skip?.why === 'marked';
}

/** The sessions whose jobs only the loop's driver may wake. */
export function liveSessions({ active, cleanups }: LoopState): RoleSession[] {
  return [
    ...[...active].flatMap(({ attempts }) => attempts.at(-1)?.sessions ?? []),
    ...cleanups.flatMap(({ sessions }) => sessions),
  ];
}

export function idsOf(nodes: NodeState[]): string[] {
  return nodes.map(({ spec }) => spec.id);
}
