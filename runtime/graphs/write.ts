import { Document, isScalar, Pair, Scalar, YAMLMap, YAMLSeq } from 'yaml';
import { oneLine } from '../text.ts';

type Keys = Record<string, unknown>;

/** The keys of a graph file, with comments for the person who will edit it. Nothing in it has been checked yet. */
export type Draft = {
  header: string[];
  goal: { description: string; sources: string[] };
  constraints?: string[] | null;
  nodes: DraftNode[];
  edges: Keys[];
  /** Top-level keys, each with the comment above it. */
  settings?: { key: string; value: unknown; comment: string }[];
};

export type DraftNode = { id: string; comments?: string[]; keys: Keys; gate?: Keys | null; gateComments?: string[] };

const FOOTER = [
  'Settings that you may add:',
  'agent: claude',
  'model_overrides: { executor: provider/model, review: { agent: codex } }',
  'parallel: 4',
  'max_retries: 3',
  'max_cost_usd: 20',
];

export function toYaml({ header, goal, constraints, nodes, edges, settings = [] }: Draft): string {
  const document = new Document();
  const entry = (name: string, value: unknown, comments: string[] = [], spaced = false): Pair => {
    const key = Object.assign(new Scalar(name), { commentBefore: commentOf(comments), spaceBefore: spaced });
    return new Pair(key, document.createNode(value, { aliasDuplicateObjects: false }));
  };
  const entries = (keys: Keys): Pair[] => Object.entries(keys).map(([key, value]) => entry(key, value));

  const nodeEntries = nodes.map(({ id, comments, keys, gate, gateComments = [] }, index) => {
    // Inside the gate, so that a key which is offered there works once its `#` is gone.
    const gateEntry = entry(
      'gate',
      gate && Object.assign(mapOf(entries(gate)), { commentBefore: commentOf(gateComments) }),
    );
    return entry(id, mapOf([...entries(keys), gateEntry]), comments, index > 0);
  });
  const edgeLines = edges.map((edge) => document.createNode(edge, { flow: !edge.fallback }));
  const graph = mapOf([
    entry('constraints', constraints, ['Rules for every node, each with the lines that it was drawn from.']),
    entry('nodes', mapOf(nodeEntries), [], Boolean(constraints?.length)),
    entry('edges', edgeLines, ['If "from" fails, a hard edge skips "to"; over a soft edge it still runs.'], true),
  ]);
  document.contents = mapOf([
    entry('goal', { description: goal.description, sources: goal.sources.map((file) => ({ file })) }),
    ...settings.map(({ key, value, comment }) => entry(key, value, [comment], true)),
    entry('graph', graph, [], true),
  ]);
  document.commentBefore = commentOf([
    ...header,
    'Gate commands run as you, with no question asked: read them before you start the loop.',
    'After an edit, check the file with `lmas graph validate`.',
  ]);
  document.comment = commentOf(FOOTER);
  return document.toString({ lineWidth: 120, blockQuote: 'literal' });
}

function commentOf(lines: string[]): string | null {
  return lines.map((line) => ` ${oneLine(line)}`).join('\n') || null;
}

/** Leaves out what is empty, but never a node. */
function mapOf(entries: Pair[]): YAMLMap {
  const isEmpty = ({ value }: Pair): boolean =>
    isScalar(value) ? value.value === null : value instanceof YAMLSeq && value.items.length === 0;
  return Object.assign(new YAMLMap(), { items: entries.filter((entry) => !isEmpty(entry)) });
}
