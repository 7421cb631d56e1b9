import type { Edge, Graph, GraphNode } from './graph.ts';

type Place = { node: GraphNode; index: number; upstream: Edge[]; downstream: Edge[] };

/** Constant-time lookups in a checked graph. Build it once for each graph. */
export class Topology {
  readonly nodes: readonly GraphNode[];
  readonly #places: Map<string, Place>;

  constructor({ nodes, edges }: Pick<Graph, 'nodes' | 'edges'>) {
    this.nodes = nodes;
    this.#places = new Map(nodes.map((node, index) => [node.id, { node, index, upstream: [], downstream: [] }]));
    for (const edge of edges) {
      this.#place(edge.from).downstream.push(edge);
      this.#place(edge.to).upstream.push(edge);
    }
  }

  has(id: string): boolean {
    return this.#places.has(id);
  }

  node(id: string): GraphNode {
    return this.#place(id).node;
  }

  /** The node's position in the file, from 0. */
  index(id: string): number {
    return this.#place(id).index;
  }

  /** The edges that end at `id`. */
  upstream(id: string): readonly Edge[] {
    return this.#place(id).upstream;
  }

  /** The edges that start at `id`. */
  downstream(id: string): readonly Edge[] {
    return this.#place(id).downstream;
  }

  /** Every node that waits for `id`, directly or not, in file order. */
  dependants(id: string): string[] {
    const found = new Set([id]);
    for (const from of found) for (const { to } of this.downstream(from)) found.add(to);
    found.delete(id);
    return [...found].sort((a, b) => this.index(a) - this.index(b));
  }

  #place(id: string): Place {
    const place = this.#places.get(id);
    if (!place) throw new Error(`The graph has no node "${id}".`);
    return place;
  }
}
