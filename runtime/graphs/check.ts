import type { Graph } from '../../machines/graph/graph.ts';
import { TOP_LEVEL_KEYS, toGraph } from '../../machines/graph/graph-file.ts';
import { MAX_NODES, TOO_MANY_NODES } from './limits.ts';
import { type Finding, isError, nearest, type Problem } from './problem.ts';
import { checkModels, checkRules } from './rules.ts';
import { checkShape } from './shape.ts';
import { YamlSource } from './yaml-source.ts';

/** `graph` is there unless a problem is an error. */
export type Checked = { graph?: Graph; problems: Problem[] };

/** Every problem in a graph's text, in the order of the text. `checkPlace` adds those that depend on the project. */
export function checkGraph(text: string, checkPlace?: (graph: Graph) => Finding[]): Checked {
  const source = new YamlSource(text);
  const { graph, findings } = source.isReadable ? checkData(withoutAnchorHolders(source)) : { findings: [] };
  const misplaced = (graph && checkPlace?.(graph)) ?? [];
  const problems = [...source.problems, ...[...findings, ...misplaced].map((finding) => source.locate(finding))];
  problems.sort((a, b) => a.line - b.line || a.column - b.column);
  return { graph: problems.some(isError) ? undefined : graph, problems };
}

function checkData(data: unknown): { graph?: Graph; findings: Finding[] } {
  const nodes = child(child(data, 'graph'), 'nodes');
  if (nodes instanceof Map && nodes.size > MAX_NODES) {
    return { findings: [{ severity: 'error', path: ['graph', 'nodes'], message: TOO_MANY_NODES }] };
  }
  const { file, findings } = checkShape(data);
  const broken = nodes instanceof Map ? checkRules(nodes, child(child(data, 'graph'), 'edges')) : [];
  return { graph: file && toGraph(file), findings: [...findings, ...broken, ...(file ? checkModels(file) : [])] };
}

/** Anchors need somewhere to be set: under `x-anything`, or under any key that is not a misspelling of one of ours. */
function withoutAnchorHolders(source: YamlSource): unknown {
  if (!(source.data instanceof Map)) return source.data;
  const holders = source.keysHoldingAnchors();
  const isHolder = (key: string): boolean =>
    key.startsWith('x-') || (holders.has(key) && !nearest(key, TOP_LEVEL_KEYS));
  return new Map([...source.data].filter(([key]) => !isHolder(key)));
}

function child(data: unknown, key: string): unknown {
  return data instanceof Map ? data.get(key) : undefined;
}
