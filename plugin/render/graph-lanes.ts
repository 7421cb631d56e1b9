import { runOrder } from '../../machines/graph/frontier.ts';
import type { Edge, GraphNode } from '../../machines/graph/graph.ts';
import type { Topology } from '../../machines/graph/topology.ts';

/** One line of the drawing. It shows a node, or one edge into the node below, or only lanes. */
export type Row = { lines: string; node?: GraphNode; edge?: Edge };

/** Edges on their way down the page. They all come from one node, or all go to one. */
type Lane = { edges: Set<Edge>; hard: number; soleTarget?: string };

/** Up to this many lanes, every node keeps its own. Past it, edges to the same node share one. */
const ROOMY_LANES = 4;

/**
 * Lays the nodes out from top to bottom in the order in which they run, with the edges in lanes beside them.
 * An edge for which no lane is left is broken off at `⋮` and resumes at `⋯`.
 */
export function layOut(topology: Topology, mostLanes: number): Row[] {
  const page = new Page(mostLanes);
  for (const node of runOrder(topology)) page.add(node, topology.upstream(node.id), topology.downstream(node.id));
  return page.rows;
}

class Page {
  readonly rows: Row[] = [];
  /** The last is kept free, so that every node has somewhere to stand. */
  readonly #lanes: Lane[];
  readonly #columns = new Map<Edge, number>();

  constructor(mostLanes: number) {
    this.#lanes = Array.from({ length: mostLanes }, () => ({ edges: new Set(), hard: 0 }));
  }

  add(node: GraphNode, upstream: readonly Edge[], downstream: readonly Edge[]): void {
    const column = this.#columnFor(upstream);
    for (const [index, edge] of this.#inOrderOfArrival(upstream, column).entries()) {
      const from = this.#columns.get(edge);
      this.#release(edge);
      const cells = this.#cells();
      const isEntered = index > 0 || cells[2 * column] !== ' ';
      if (from === column) cells[2 * column] = '▼';
      else if (from === undefined) cells.splice(2 * column, 2, isEntered ? '├' : '╭', '⋯');
      else connect(cells, from, column, isEntered, edge.type === 'hard');
      this.rows.push({ lines: draw(cells), edge });
    }
    this.rows.push({ lines: draw(this.#cells().with(2 * column, '●')), node });
    if (downstream.length > 0) this.#leave(column, downstream);
  }

  /** Those from the side come first, the nearest of them first, so that the arrowhead ends up on the node. */
  #inOrderOfArrival(upstream: readonly Edge[], column: number): Edge[] {
    const rank = (edge: Edge): number => {
      const from = this.#columns.get(edge);
      if (from === undefined) return 0;
      return from === column ? this.#lanes.length : Math.abs(from - column);
    };
    return upstream.toSorted((a, b) => rank(a) - rank(b));
  }

  /** The leftmost lane that ends at this node, or else the leftmost free one. */
  #columnFor(upstream: readonly Edge[]): number {
    const arriving = (lane: number): number => upstream.filter((edge) => this.#columns.get(edge) === lane).length;
    const ending = this.#lanes.findIndex(({ edges }, lane) => edges.size > 0 && edges.size === arriving(lane));
    return ending >= 0 ? ending : this.#lanes.findIndex(({ edges }) => edges.size === 0);
  }

  #leave(column: number, edges: readonly Edge[]): void {
    const target = edges.every(({ to }) => to === edges[0]?.to) ? edges[0]?.to : undefined;
    const shared = this.#lanes.findLastIndex((lane) => lane.edges.size > 0 && target && lane.soleTarget === target);
    const cells = this.#cells();
    if (column >= ROOMY_LANES && shared >= 0) {
      const isHard = edges.some(({ type }) => type === 'hard');
      connect(cells, column, shared, true, isHard);
      this.rows.push({ lines: draw(cells) });
      this.#occupy(shared, edges, target);
    } else if (column === this.#lanes.length - 1) this.rows.push({ lines: draw(cells.with(2 * column, '⋮')) });
    else this.#occupy(column, edges, target);
  }

  #occupy(column: number, edges: readonly Edge[], soleTarget: string | undefined): void {
    const lane = this.#lanes[column];
    if (!lane) return;
    lane.soleTarget = soleTarget;
    for (const edge of edges) {
      lane.edges.add(edge);
      lane.hard += Number(edge.type === 'hard');
      this.#columns.set(edge, column);
    }
  }

  #release(edge: Edge): void {
    const lane = this.#lanes[this.#columns.get(edge) ?? -1];
    if (lane?.edges.delete(edge)) lane.hard -= Number(edge.type === 'hard');
  }

  /** Two for each lane: its line, and the gap to its right. */
  #cells(): string[] {
    return this.#lanes.flatMap(({ edges, hard }) => [edges.size === 0 ? ' ' : hard > 0 ? '│' : '╎', ' ']);
  }
}

/** Draws a line across from one lane into another. It passes behind the lanes between them. */
function connect(cells: string[], from: number, to: number, isEntered: boolean, isHard: boolean): void {
  const goesOn = cells[2 * from] !== ' ';
  for (let at = 2 * Math.min(from, to) + 1; at < 2 * Math.max(from, to); at += 1) {
    if (cells[at] === ' ') cells[at] = isHard ? '─' : '╌';
  }
  const [branch, end, join, start] = from < to ? '├╰┤╮' : '┤╯├╭';
  cells[2 * from] = (goesOn ? branch : end) ?? '';
  cells[2 * to] = (isEntered ? join : start) ?? '';
}

function draw(cells: string[]): string {
  return cells.join('').trimEnd();
}
