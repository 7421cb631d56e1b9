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

/** Which node may start, kept up to date as statuses change. A change costs only the edges of that node. */
export class Frontier {
  readonly #topology: Topology;
  readonly #statuses = new Map<string, NodeStatus>();
  readonly #unfinishedUpstream: Map<string, number>;
  /** A byte for each node in file order, so the first ready one is found by a memory scan. */
  readonly #ready: Uint8Array;

  /** Every node starts as NEW. */
  constructor(topology: Topology) {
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

  /** The first NEW node in the file whose upstream nodes have all finished, however they ended. */
  next(): GraphNode | undefined {
    return this.#topology.nodes[this.#ready.indexOf(1)];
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
    this.#ready[this.#topology.index(id)] = Number(this.status(id) === 'NEW' && this.#unfinishedUpstream.get(id) === 0);
  }
}
