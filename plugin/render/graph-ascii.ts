import stringWidth from 'string-width';
import { runOrder } from '../../machines/graph/frontier.ts';
import type { Edge, Graph, GraphNode, NodeStatus } from '../../machines/graph/graph.ts';
import { Topology } from '../../machines/graph/topology.ts';
import { clip, paragraphs } from '../../runtime/text.ts';
import { layOut, type Row } from './graph-lanes.ts';
import { STATUS_ICONS, tally } from './graph-status.ts';
import { cell, fit, padTo } from './table.ts';

export type DrawOptions = {
  status?: (id: string) => NodeStatus;
  /** A few words to show after a node's name, such as its attempt. */
  note?: (id: string) => string | undefined;
  /** In terminal columns. 80 unless it is given and finite. */
  width?: number;
  /** In a large graph, leave out the nodes that are done or skipped, and those far ahead. */
  fold?: boolean;
  /** Styles the edges' labels, so that the nodes stand out. */
  dim?: (text: string) => string;
};

const MOST_UNFOLDED = 20;
const STATUS_WIDTH = stringWidth('✅ DONE');
const LEAST_NAME_WIDTH = 16;

export function drawGraph(graph: Graph, options: DrawOptions = {}): string {
  const { status = statusBeforeStart(graph), note, dim = String } = options;
  const width = Math.max(40, options.width && Number.isFinite(options.width) ? options.width : 80);
  const shown = options.fold && graph.nodes.length > MOST_UNFOLDED ? foldGraph(graph, status) : graph;
  const rows = layOut(new Topology(shown), Math.floor(width / 10));
  const linesWidth = widest(rows.map(({ lines }) => lines.length));
  const textWidth = width - linesWidth - 4;
  const idWidth = Math.min(
    widest(shown.nodes.map(({ id }) => stringWidth(cell(id)))),
    Math.max(8, textWidth - STATUS_WIDTH - 4 - LEAST_NAME_WIDTH),
  );
  const nameWidth = textWidth - idWidth - STATUS_WIDTH - 4;

  const describeNode = ({ id, name }: GraphNode): string => {
    const state = `${STATUS_ICONS[status(id)]} ${status(id).padEnd(4)}`;
    return `${padTo(shorten(id, idWidth), idWidth)}  ${state}  ${title(name === id ? '' : name, note?.(id), nameWidth)}`;
  };
  let above: string | undefined;
  const drawRow = ({ lines, node, edge }: Row, index: number): string => {
    const isPlain = edge?.from === above && rows[index + 1]?.node !== undefined;
    above = node?.id;
    const text = node ? describeNode(node) : edge && dim(`  ${shorten(describeEdge(edge, isPlain), textWidth - 2)}`);
    return `  ${lines.padEnd(linesWidth)}  ${text ?? ''}`.trimEnd();
  };

  const kept = new Set(shown.nodes);
  const folded = graph.nodes.filter((node) => !kept.has(node)).map(({ id }) => status(id));
  return paragraphs(
    shorten(`[Task Graph] ${graph.goal.description}`, width).trimEnd(),
    rows.map(drawRow).join('\n'),
    [tally(graph.nodes.map(({ id }) => status(id))), folded.length > 0 ? `Not drawn: ${tally(folded)}` : '']
      .flatMap((line) => (line ? shorten(`  ${line}`, width) : []))
      .join('\n'),
  );
}

function statusBeforeStart({ nodes }: Graph): (id: string) => NodeStatus {
  const skipped = new Set(nodes.filter(({ skip }) => skip).map(({ id }) => id));
  return (id: string): NodeStatus => (skipped.has(id) ? 'SKIP' : 'NEW');
}

/** What is at work, what has failed, and what comes next. */
function foldGraph(graph: Graph, status: (id: string) => NodeStatus): Graph {
  const order = runOrder(new Topology(graph)).map(({ id }) => id);
  const first = (wanted: NodeStatus): string[] =>
    order.filter((id) => status(id) === wanted).slice(0, MOST_UNFOLDED / 2);
  const kept = new Set([...first('WIP'), ...first('FAIL'), ...first('NEW')]);
  return {
    ...graph,
    nodes: graph.nodes.filter(({ id }) => kept.has(id)),
    edges: graph.edges.filter(({ from, to }) => kept.has(from) && kept.has(to)),
  };
}

/** An edge that only joins the two nodes around it needs no name. */
function describeEdge({ type, category, from }: Edge, isPlain: boolean): string {
  return `(${type}/${category})${isPlain ? '' : ` from ${from}`}`;
}

/** If both do not fit, the name is cut first, since the note says what is happening. */
function title(name: string, note: string | undefined, width: number): string {
  if (!name || !note) return shorten(name || note || '', width);
  const aside = shorten(` · ${note}`, Math.ceil(width * 0.6));
  return shorten(name, width - stringWidth(aside)) + aside;
}

function shorten(text: string, width: number): string {
  return fit(cell(clip(text, 8 * width)), width);
}

function widest(widths: number[]): number {
  return widths.reduce((most, width) => Math.max(most, width), 0);
}
