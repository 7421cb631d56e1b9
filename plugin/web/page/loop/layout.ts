import { Graph, layout } from '@dagrejs/dagre';
import type { GraphData } from '../../views/loop.ts';

type Point = { x: number; y: number };
type Edge = GraphData['edges'][number];

/** `corners` are those of the nodes' boxes, at the top left, and `paths` the edges as SVG draws them. */
export type Layout = { width: number; height: number; corners: Map<string, Point>; paths: Map<Edge['type'], string> };

export const BOX = { width: 216, height: 62 };
const MARGIN = 24;
const COLUMN_GAP = 60;
/** Routing an edge costs as much as a node for each column that it crosses. Past this many in all, edges go direct. */
const MOST_ROUTED = 400;

export function layOutGraph(ids: string[], edges: Edge[]): Layout {
  // By number, since an id may be any text and dagre keeps nodes in plain objects.
  const numbers = new Map(ids.map((id, index) => [id, `n${index}`]));
  const keyOf = (id: string): string => numbers.get(id) ?? '';
  const depths = depthsOf(ids, edges);
  const lengthOf = ({ from, to }: Edge): number => (depths.get(to) ?? 0) - (depths.get(from) ?? 0);
  const isLarge = edges.reduce((sum, edge) => sum + lengthOf(edge), ids.length) > MOST_ROUTED;
  const nearest = new Map(edges.filter((edge) => lengthOf(edge) === 1).map((edge) => [edge.to, edge]));

  const spacing = { nodesep: 16, edgesep: 12, ranksep: COLUMN_GAP, marginx: MARGIN, marginy: MARGIN };
  const graph = new Graph().setGraph({ rankdir: 'LR', ranker: isLarge ? 'longest-path' : undefined, ...spacing });
  for (const id of ids) graph.setNode(keyOf(id), { ...BOX });
  const routed = isLarge ? [...nearest.values()] : edges;
  // Reversed, since dagre puts the end of the last edge at the top.
  for (const { from, to } of routed.toReversed()) graph.setEdge(keyOf(from), keyOf(to), {});
  layout(graph, { disableOptimalOrderHeuristic: isLarge });

  const cornerOf = (id: string): Point => {
    const { x, y } = graph.node(keyOf(id));
    return { x: x - BOX.width / 2, y: y - BOX.height / 2 };
  };
  const paths: Layout['paths'] = new Map();
  for (const { from, to, type } of edges) {
    const points: Point[] = isLarge ? [] : graph.edge(keyOf(from), keyOf(to)).points;
    // Dagre gives a point in each gap and one in each column that is crossed. The second kind is where there is room.
    const crossings = points.slice(1, -1).filter((_, index) => index % 2 === 1);
    paths.set(type, (paths.get(type) ?? '') + pathOf(cornerOf(from), crossings, cornerOf(to)));
  }
  const { width = 0, height = 0 } = graph.graph();
  return { width, height, corners: new Map(ids.map((id) => [id, cornerOf(id)])), paths };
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
