import * as z from 'zod';

// A loop freezes this form in its first record, so every later release must read it: a new field needs a default.
// What people type, with its defaults and limits, is in graph-file.ts.

export const Model = z.object({ provider: z.string(), model: z.string() });
export type Model = z.infer<typeof Model>;

export const Gate = z.object({
  checklist: z.array(z.string()),
  filesExist: z.array(z.string()),
  /** A shell script. The three fields below say how it is run. */
  command: z.string().optional(),
  timeoutMs: z.number(),
  on: z.enum(['local', 'slurm']),
  sbatch: z.array(z.string()),
});
export type Gate = z.infer<typeof Gate>;

export const GraphNode = z.object({
  /** Any one line of text, so never a safe file name or object key. */
  id: z.string(),
  name: z.string(),
  description: z.string(),
  constraints: z.array(z.string()),
  skills: z.array(z.string()),
  model: Model.optional(),
  skip: z.boolean(),
  gate: Gate,
});
export type GraphNode = z.infer<typeof GraphNode>;

export const Edge = z.object({
  from: z.string(),
  to: z.string(),
  type: z.enum(['hard', 'soft']),
  category: z.enum(['data', 'interface', 'sequence']),
  fallback: z.string().optional(),
});
export type Edge = z.infer<typeof Edge>;

export const ModelOverrides = z
  .object({ executor: Model, review: Model, light_review: Model, deep_review: Model, root_cause: Model })
  .partial();
export type ModelOverrides = z.infer<typeof ModelOverrides>;

export const Policy = z.object({
  subagentTimeoutMs: z.number(),
  maxRetries: z.number(),
  stallRepairRounds: z.number(),
  maxSleeps: z.number(),
  deepReview: z.boolean(),
  maxTokens: z.number().optional(),
  maxCostUsd: z.number().optional(),
});
export type Policy = z.infer<typeof Policy>;

export const Graph = z.object({
  goal: z.object({ description: z.string(), sources: z.array(z.string()) }),
  constraints: z.array(z.string()),
  /** In file order. */
  nodes: z.array(GraphNode),
  edges: z.array(Edge),
  models: ModelOverrides,
  policy: Policy,
});
export type Graph = z.infer<typeof Graph>;

export type NodeStatus = 'NEW' | 'WIP' | 'DONE' | 'SKIP' | 'FAIL';

export function isFinished(status: NodeStatus): boolean {
  return status !== 'NEW' && status !== 'WIP';
}

export function hasChecks({ checklist, filesExist, command }: Gate): boolean {
  return checklist.length > 0 || filesExist.length > 0 || command !== undefined;
}
