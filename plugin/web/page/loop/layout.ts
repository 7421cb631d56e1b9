import { Graph, layout } from '@dagrejs/dagre';
import type { GraphData } from '../../views/loop.ts';

type Point = { x: number; y: number };
type Edge = GraphData['edges'][number];

/** `corners` are those of the nodes' boxes, at the top left, and `paths` the edges as SVG draws them. */
export type Layout = { width: number; height: number; corners: Map<string, Point>; paths: Map<Edge['type'], string> };

export const BOX = { width: 216, height: 62 };
const MARGIN = 24;
const COLUMN_GAP = 60;
const ROW_GAP = 16;
/** Routing an edge costs dagre as much as a node for each column that it crosses. Past this many in all, it is too slow. */
const MOST_ROUTED = 400;

/** `crossingsOf` gives a point in each column that an edge has to pass. */
type Placing = { corners: Layout['corners']; crossingsOf(edge: Edge): Point[] };

export function layOutGraph(ids: string[], edges: Edge[]): Layout {
  const depths = depthsOf(ids, edges);
  const lengthOf = ({ from, to }: Edge): number => (depths.get(to) ?? 0) - (depths.get(from) ?? 0);
  const isLarge = edges.reduce((sum, edge) => sum + lengthOf(edge), ids.length) > MOST_ROUTED;
  const { corners, crossingsOf } = isLarge
    ? inGrid(
        depths,
        edges.filter((edge) => lengthOf(edge) === 1),
      )
    : byDagre(ids, edges);

  const paths: Layout['paths'] = new Map();
  let [width, height] = [0, 0];
  const include = ({ x, y }: Point): void => {
    [width, height] = [Math.max(width, x + MARGIN), Math.max(height, y + MARGIN)];
  };
  for (const { x, y } of corners.values()) include({ x: x + BOX.width, y: y + BOX.height });
  for (const edge of edges) {
    const [from, to, crossings] = [corners.get(edge.from), corners.get(edge.to), crossingsOf(edge)];
    crossings.forEach(include);
    if (from && to) paths.set(edge.type, (paths.get(edge.type) ?? '') + pathOf(from, crossings, to));
  }
  return { width, height, corners, paths };
}

function byDagre(ids: string[], edges: Edge[]): Placing {
  // By number, since an id may be any text and dagre keeps nodes in plain objects.
  const numbers = new Map(ids.map((id, index) => [id, `n${index}`]));
  const keyOf = (id: string): string => numbers.get(id) ?? '';
  const spacing = { nodesep: ROW_GAP, edgesep: 12, ranksep: COLUMN_GAP, marginx: MARGIN, marginy: MARGIN };
  const graph = new Graph().setGraph({ rankdir: 'LR', ...spacing });
  for (const id of ids) graph.setNode(keyOf(id), { ...BOX });
  // Reversed, since dagre puts the end of the last edge at the top.
  for (const { from, to } of edges.toReversed()) graph.setEdge(keyOf(from), keyOf(to), {});
  layout(graph);
  const cornerOf = (id: string): Point => {
    const { x, y } = graph.node(keyOf(id));
    return { x: x - BOX.width / 2, y: y - BOX.height / 2 };
  };
  return {
    corners: new Map(ids.map((id) => [id, cornerOf(id)])),
    // Dagre gives a point in each gap and one in each column that is crossed. The second kind is where there is room.
    crossingsOf: ({ from, to }) =>
      (graph.edge(keyOf(from), keyOf(to)).points as Point[]).slice(1, -1).filter((_, index) => index % 2 === 1),
  };
}

/** A column for each depth, with each node as level with one that it follows as there is room for. Edges go direct. */
function inGrid(depths: Map<string, number>, shortEdges: Edge[]): Placing {
  const before = new Map(shortEdges.toReversed().map(({ from, to }) => [to, from]));
  const columns: string[][] = [];
  for (const [id, depth] of depths) {
    columns[depth] ??= [];
    columns[depth].push(id);
  }
  const corners: Placing['corners'] = new Map();
  const wantedY = (id: string): number => corners.get(before.get(id) ?? '')?.y ?? MARGIN;
  for (const [depth, column] of columns.entries()) {
    let free = MARGIN;
    for (const id of column.toSorted((a, b) => wantedY(a) - wantedY(b))) {
      const y = Math.max(free, wantedY(id));
      corners.set(id, { x: MARGIN + depth * (BOX.width + COLUMN_GAP), y });
      free = y + BOX.height + ROW_GAP;
    }
  }
  return { corners, crossingsOf: () => [] };
}

/** Straight through each column, and curved in the gaps between them. */
function pathOf(from: Point, crossings: Point[], to: Point): string {
  let at = { x: from.x + BOX.width, y: from.y + BOX.height / 2 };
  let path = `M${at.x} ${at.y}`;
  const curveTo = (x: number, y: number): string => `C${(at.x + x) / 2} ${at.y} ${(at.x + x) / 2} ${y} ${x} ${y}`;
  for (const { x, y } of crossings) {
    path += `${curveTo(x - BOX.width / 2, y)}h${BOX.width}`;
    at = { x: x + BOX.width / 2, y };
  }
  return `${path}${curveTo(to.x - 7, to.y + BOX.height / 2)}h6m-5-4 5 4-5 4`;
}

/** The length of the longest chain of edges that leads to each node. */
function depthsOf(ids: string[], edges: Edge[]): Map<string, number> {
  const waiting = new Map(ids.map((id) => [id, 0]));
  const downstream = new Map(ids.map((id): [string, string[]] => [id, []]));
  for (const { from, to } of edges) {
    waiting.set(to, (waiting.get(to) ?? 0) + 1);
    downstream.get(from)?.push(to);
  }
  const depths = new Map(ids.filter((id) => waiting.get(id) === 0).map((id) => [id, 0]));
  // A map is walked in the order of insertion, so the last edge to reach a node comes from its deepest source.
  for (const [id, depth] of depths) {
    for (const to of downstream.get(id) ?? []) {
      waiting.set(to, (waiting.get(to) ?? 0) - 1);
      if (waiting.get(to) === 0) depths.set(to, depth + 1);
    }
  }
  return depths;
}
