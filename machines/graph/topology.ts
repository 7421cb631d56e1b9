import type { Edge, Graph, GraphNode } from './graph.ts';

type Entry = { node: GraphNode; index: number; upstream: Edge[]; downstream: Edge[] };

/** Constant-time lookups in a checked graph. Build it once for each graph. */
export class Topology {
  readonly nodes: readonly GraphNode[];
  readonly #entries: Map<string, Entry>;

  constructor({ nodes, edges }: Pick<Graph, 'nodes' | 'edges'>) {
    this.nodes = nodes;
    this.#entries = new Map(nodes.map((node, index) => [node.id, { node, index, upstream: [], downstream: [] }]));
    for (const edge of edges) {
      this.#entry(edge.from).downstream.push(edge);
      this.#entry(edge.to).upstream.push(edge);
    }
  }

  has(id: string): boolean {
    return this.#entries.has(id);
  }

  node(id: string): GraphNode {
    return this.#entry(id).node;
  }

  /** The node's position in the file, from 0. */
  index(id: string): number {
    return this.#entry(id).index;
  }

  /** The edges that end at `id`. */
  upstream(id: string): readonly Edge[] {
    return this.#entry(id).upstream;
  }

  /** The edges that start at `id`. */
  downstream(id: string): readonly Edge[] {
    return this.#entry(id).downstream;
  }

  /** Every other node that waits for one of `ids`, directly or not, in file order. */
  dependants(ids: readonly string[]): string[] {
    const found = new Set(ids);
    for (const from of found) for (const { to } of this.downstream(from)) found.add(to);
    for (const id of ids) found.delete(id);
    return [...found].sort((a, b) => this.index(a) - this.index(b));
  }

  #entry(id: string): Entry {
    const entry = this.#entries.get(id);
    if (!entry) throw new Error(`The graph has no node "${id}".`);
    return entry;
  }
}
