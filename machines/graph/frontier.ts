import { type Edge, type GraphNode, isFinished, type NodeStatus } from './graph.ts';
import type { Topology } from './topology.ts';

/** The nodes in the order in which a loop takes them. */
export function runOrder(topology: Topology): GraphNode[] {
  const frontier = new Frontier(topology);
  const order: GraphNode[] = [];
  for (let node = frontier.next(); node; node = frontier.next()) {
    order.push(node);
    frontier.set(node.id, 'DONE');
  }
  return order;
}

/** The nodes, those with the longest chain of others behind them first. Side by side, that order ends soonest. */
export function longestChainFirst(topology: Topology): GraphNode[] {
  const lengths = new Map<string, number>();
  const lengthOf = (id: string): number => lengths.get(id) ?? 0;
  for (const { id } of runOrder(topology).toReversed()) {
    lengths.set(id, 1 + topology.downstream(id).reduce((longest, { to }) => Math.max(longest, lengthOf(to)), 0));
  }
  return topology.nodes.toSorted((a, b) => lengthOf(b.id) - lengthOf(a.id));
}

/** Which node may start, kept up to date as statuses change. A change costs only the edges of that node. */
export class Frontier {
  readonly #topology: Topology;
  readonly #statuses = new Map<string, NodeStatus>();
  readonly #unfinishedUpstream: Map<string, number>;
  readonly #order: readonly GraphNode[];
  readonly #ranks: Map<string, number>;
  /** A byte for each node in that order, so the next ready one is found by a memory scan. */
  readonly #ready: Uint8Array;

  /** Every node starts as NEW. Of the ready nodes, the earlier in `order` comes first. */
  constructor(topology: Topology, order: readonly GraphNode[] = topology.nodes) {
    this.#order = order;
    this.#ranks = new Map(order.map(({ id }, rank) => [id, rank]));
    this.#topology = topology;
    this.#unfinishedUpstream = new Map(topology.nodes.map(({ id }) => [id, topology.upstream(id).length]));
    this.#ready = new Uint8Array(topology.nodes.length);
    for (const { id } of topology.nodes) this.#refresh(id);
  }

  status(id: string): NodeStatus {
    return this.#statuses.get(id) ?? 'NEW';
  }

  /** Any change is allowed, including back to NEW. */
  set(id: string, status: NodeStatus): void {
    const change = Number(isFinished(this.status(id))) - Number(isFinished(status));
    this.#statuses.set(id, status);
    this.#refresh(id);
    if (change === 0) return;
    for (const { to } of this.#topology.downstream(id)) {
      this.#unfinishedUpstream.set(to, (this.#unfinishedUpstream.get(to) ?? 0) + change);
      this.#refresh(to);
    }
  }

  /** Whether the node is NEW, and its upstream nodes have all finished, however they ended. */
  isReady(id: string): boolean {
    return this.status(id) === 'NEW' && this.#unfinishedUpstream.get(id) === 0;
  }

  /** The first ready node that `isWanted`. */
  next(isWanted: (node: GraphNode) => boolean = () => true): GraphNode | undefined {
    for (let rank = this.#ready.indexOf(1); rank >= 0; rank = this.#ready.indexOf(1, rank + 1)) {
      const node = this.#order[rank];
      if (node && isWanted(node)) return node;
    }
    return undefined;
  }

  /** The edges into `id` from nodes that failed or were skipped. */
  unmet(id: string): Edge[] {
    return this.#topology.upstream(id).filter(({ from }) => ['FAIL', 'SKIP'].includes(this.status(from)));
  }

  /** The hard edge that skips `id`, if any. Skipping it readies its own dependants, and so the skip cascades. */
  blocker(id: string): Edge | undefined {
    return this.unmet(id).find(({ type }) => type === 'hard');
  }

  #refresh(id: string): void {
    this.#ready[this.#ranks.get(id) ?? -1] = Number(this.isReady(id));
  }
}
