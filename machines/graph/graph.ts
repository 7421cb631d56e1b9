import * as z from 'zod';

// A loop freezes this form in its first record, so every later release must read it: a new field needs a default.
// What people type, with its defaults and limits, is in graph-file.ts.

export const AgentName = z.enum(['opencode', 'claude', 'codex']);
export type AgentName = z.infer<typeof AgentName>;

export const ConcernKind = z.enum([
  'changed-checks',
  'broken-gate',
  'flaky-gate',
  'no-change',
  'hidden-work',
  'changed-rules',
  'moved-git',
  'lost-work',
]);
export type ConcernKind = z.infer<typeof ConcernKind>;

/** With no `agent` it is the loop's, and with no `model` that agent's default. Only OpenCode has providers. */
export const Model = z.object({ agent: AgentName, provider: z.string(), model: z.string() }).partial();
export type Model = z.infer<typeof Model>;

export const Gate = z.object({
  checklist: z.array(z.string()),
  filesExist: z.array(z.string()),
  /** A shell script. The fields below say how it is run. */
  command: z.string().optional(),
  /** Relative to the project. */
  dir: z.string().optional(),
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
  allow: z.array(ConcernKind).default([]),
  inPlace: z.boolean().default(false),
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
  parallel: z.number().default(1),
  isolate: z.boolean().default(false),
  setup: z.string().optional(),
  copy: z.array(z.string()).default([]),
  commit: z.boolean().default(false),
});
export type Policy = z.infer<typeof Policy>;

export const Graph = z.object({
  goal: z.object({ description: z.string(), sources: z.array(z.string()) }),
  constraints: z.array(z.string()),
  /** In file order. */
  nodes: z.array(GraphNode),
  edges: z.array(Edge),
  agent: AgentName.optional(),
  models: ModelOverrides,
  allow: z.array(ConcernKind).default([]),
  protect: z.array(z.string()).default([]),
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

/** What must exist before a gate's command is run. */
export function neededPaths({ filesExist, dir }: Gate): string[] {
  return dir === undefined ? filesExist : [...filesExist, dir];
}
