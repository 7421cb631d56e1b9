export type Link = { from: string; to: string };

export type Cycle<Edge extends Link> = {
  /** The edge that leads back. With all of these removed, no cycle is left. */
  closing: Edge;
  /** The way from `closing.to` to `closing.from`, of which only the start is kept if it is long. */
  ids: string[];
  length: number;
};

/** Thousands of cycles can share thousands of nodes, so keeping every one whole would be quadratic. */
const MOST_IDS = 50;

/** A depth-first search with a stack of its own, as a chain can be deeper than the call stack. */
export function findCycles<Edge extends Link>(ids: Iterable<string>, edges: readonly Edge[]): Cycle<Edge>[] {
  const untried = new Map<string, Edge[]>([...ids].map((id) => [id, []]));
  for (const edge of edges.toReversed()) untried.get(edge.from)?.push(edge);
  const cycles: Cycle<Edge>[] = [];
  for (const root of untried.keys()) {
    const path = [root];
    const depths = new Map([[root, 0]]);
    for (let id = path.at(-1); id !== undefined; id = path.at(-1)) {
      const edge = untried.get(id)?.pop();
      const depth = edge && depths.get(edge.to);
      if (!edge) {
        depths.delete(id);
        path.pop();
      } else if (depth === undefined) depths.set(edge.to, path.push(edge.to) - 1);
      else cycles.push({ closing: edge, ids: path.slice(depth, depth + MOST_IDS), length: path.length - depth });
    }
  }
  return cycles;
}
