import * as z from 'zod';
import { commaList, word } from '../../machines/graph/typed.ts';
import type { Draft } from './write.ts';

const Rules = z.array(z.string()).nullish();

/** The concerns that a plan can call for. Accepting any other kind in advance is the user's choice. */
const PLANNED_KINDS = ['broken-gate', 'changed-checks', 'changed-rules', 'no-change'] as const;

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
      allow: commaList(word(PLANNED_KINDS)),
    }),
  ),
  edges: z.array(z.record(z.string(), z.unknown())).nullish(),
});
export type Proposal = z.infer<typeof Proposal>;

export function toDraft({ goal, constraints, nodes, edges }: Proposal, source: string, setup?: string): Draft {
  const comment = "Prepares each worktree, if you add `parallel` or `isolate`. It comes from the project's lockfile.";
  return {
    header: [`Proposed by a model from ${source}.`],
    goal: { description: goal, sources: [source] },
    settings: setup ? [{ key: 'setup', value: setup, comment }] : [],
    constraints,
    nodes: nodes.map(({ id, gate, gate_reason, ...keys }) => ({
      id: String(id),
      keys,
      gate: gate ?? {},
      gateComments: gate_reason ? [gate_reason] : [],
    })),
    edges: edges ?? [],
  };
}
