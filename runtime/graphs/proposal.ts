import { Document, isScalar, Pair, Scalar, YAMLMap, YAMLSeq } from 'yaml';
import * as z from 'zod';
import { oneLine } from '../text.ts';

const Rules = z.array(z.string()).nullish();

/**
 * The builder's answer. Its nodes are a list, because JSON.parse would drop one of two with the same id. Gates and edges
 * are checked later, as part of the file. Models, limits and skipping are for the user to choose, so they have no key.
 */
export const Proposal = z.strictObject({
  goal: z.string(),
  constraints: Rules,
  nodes: z.array(
    z.strictObject({
      id: z.union([z.string(), z.number()]),
      name: z.string().nullish(),
      description: z.string().trim().min(1),
      constraints: Rules,
      gate: z.record(z.string(), z.unknown()).nullish(),
      gate_reason: z.string().nullish(),
    }),
  ),
  edges: z.array(z.record(z.string(), z.unknown())).nullish(),
});
export type Proposal = z.infer<typeof Proposal>;

const SETTINGS = ` Settings that you may add:
 model_overrides: { executor: provider/model, review: provider/model }
 max_retries: 3
 max_cost_usd: 20`;

/** A graph file for a person to read and edit. */
export function toYaml({ goal, constraints, nodes, edges }: Proposal, source: string): string {
  const document = new Document();
  const entry = (name: string, value: unknown, look: { comment?: string | null; spaced?: boolean } = {}): Pair => {
    const key = new Scalar(name);
    key.commentBefore = look.comment ? ` ${oneLine(look.comment)}` : undefined;
    key.spaceBefore = look.spaced;
    return new Pair(key, document.createNode(value));
  };

  const nodeEntries = nodes.map(({ id, gate, gate_reason, ...task }, index) => {
    const gateEntries = Object.entries(gate ?? {}).map(([key, value]) => entry(key, value));
    const body = mapOf([
      ...Object.entries(task).map(([key, value]) => entry(key, value)),
      entry('gate', mapOf(gateEntries), { comment: gate_reason }),
    ]);
    return entry(String(id), body, { spaced: index > 0 });
  });
  const edgeLines = (edges ?? []).map((edge) => document.createNode(edge, { flow: !edge.fallback }));
  const graph = mapOf([
    entry('constraints', constraints, { comment: 'Rules for every node, each with the lines that it was drawn from.' }),
    entry('nodes', mapOf(nodeEntries), { spaced: Boolean(constraints?.length) }),
    entry('edges', edgeLines, {
      comment: 'If "from" fails, a hard edge skips "to"; over a soft edge it still runs.',
      spaced: true,
    }),
  ]);
  document.contents = mapOf([
    entry('goal', { description: goal, sources: [{ file: source }] }),
    entry('graph', graph, { spaced: true }),
  ]);
  document.commentBefore = ` Proposed by a model from ${oneLine(source)}.
 Gate commands run as you, with no question asked: read them before you start the loop.
 After an edit, check the file with \`lmas graph validate\`.`;
  document.comment = SETTINGS;
  return document.toString({ lineWidth: 120 });
}

/** Leaves out what is empty, but never a node. */
function mapOf(entries: Pair[]): YAMLMap {
  const isEmpty = ({ value }: Pair): boolean =>
    isScalar(value) ? value.value === null : value instanceof YAMLSeq && value.items.length === 0;
  return Object.assign(new YAMLMap(), { items: entries.filter((entry) => !isEmpty(entry)) });
}
