import * as z from 'zod';
import { Duration } from '../duration.ts';
import { AgentName, ConcernKind, Edge, Gate, type Graph, type GraphNode } from './graph.ts';
import { TypedModel, TypedOverrides } from './models.ts';
import { commaList, entriesOf, Flag, list, mapping, numeral, ProjectPath, Text, word } from './typed.ts';

const YEAR_MS = 365 * 86_400_000;

/** Composed, because the same accented id can be saved as two different sequences. */
export const NodeId = z.preprocess(
  (input) => Text.safeParse(input).data?.normalize() ?? input,
  z
    .string()
    .refine((id) => /^[^\p{Cc}\u2028\u2029]{1,200}$/u.test(id), 'A node id is one line of 1 to 200 characters.'),
);

const count = numeral(z.int().min(0));

const kinds = commaList(word(ConcernKind.options));

const paths = commaList(ProjectPath.refine((path) => path !== '.', 'Name files or folders, not the whole project.'));

const TypedGate = mapping({
  checklist: list(Text).describe('Statements that a read-only reviewer must find true.'),
  files_exist: list(Text).describe('Paths that must exist, relative to the project whatever dir is.'),
  command: Text.optional().describe('A shell command that must exit 0.'),
  dir: ProjectPath.optional().describe('The folder that the command runs in, relative to the project.'),
  timeout: Duration.refine((ms) => ms > 0, 'Write a duration above zero, such as 10m.')
    .prefault('1h')
    .describe('How long the command may run: 45s, 10m, 2h. A bare number is seconds.'),
  on: word(Gate.shape.on.options).default('local').describe('Where the command runs.'),
  sbatch: list(Text).describe('Options for sbatch, with "on: slurm".'),
});

export const TypedNode = mapping({
  name: Text.optional().describe('A short title. The id stands in for it.'),
  description: Text.optional().describe('The task, as its executor is told it.'),
  constraints: list(Text).describe("Rules for this node, added to the graph's."),
  skills: list(Text).describe('Skills that the executor is advised to use.'),
  model_override: TypedModel.optional().describe("The model of this node's executor."),
  skip: Flag.default(false).describe('Skip this node, and with it the nodes that have a hard edge from it.'),
  gate: TypedGate.prefault({}).describe('What must hold before the node counts as done.'),
  allow: kinds.describe('Kinds of concern that are accepted in advance for this node.'),
  in_place: Flag.default(false).describe('Run this node alone in your own tree, while others use worktrees.'),
});

export const TypedEdge = mapping({
  from: NodeId.describe('The node that runs first.'),
  to: NodeId.describe('The node that waits for it.'),
  type: word(Edge.shape.type.options)
    .default('hard')
    .describe('If "from" fails or is skipped, a hard edge skips "to"; over a soft edge it still runs.'),
  category: word(Edge.shape.category.options).default('sequence').describe('What "to" needs from "from".'),
  fallback: Text.optional().describe('On a soft edge: what to do if "from" did not complete.'),
});

const Source = mapping({ file: Text }, (file) => ({ file }));

const Goal = mapping(
  {
    description: Text.default('').describe('What the whole graph is for. Every role is told it.'),
    sources: list(Source).describe('Files that the goal comes from, such as a plan.'),
  },
  (description) => ({ description }),
);

const TypedNodes = z.preprocess(
  (input) => {
    const entries = entriesOf(input);
    return entries ? new Map(entries) : input;
  },
  z.map(NodeId, TypedNode).min(1, 'Add at least one node.'),
);

const TOP_LEVEL = {
  $schema: Text.optional().describe('Where an editor finds this schema.'),
  goal: Goal.prefault({}),
  graph: mapping({
    constraints: list(Text).describe('Rules for every node.'),
    nodes: TypedNodes.describe('The tasks, by id. Of those that are ready, the first in the file runs first.'),
    edges: list(TypedEdge).describe('Which node waits for which.'),
  }),
  agent: word(AgentName.options).optional().describe('The program that plays every role that names none.'),
  model_overrides: TypedOverrides.prefault({}).describe('A model for each role.'),
  subagent_timeout_ms: numeral(z.int().min(1).max(YEAR_MS)).default(600_000).describe('How long one turn may take.'),
  max_retries: count.default(3).describe('Attempts after the first, before the root cause is sought.'),
  stall_repair_rounds: count.default(2).describe('How often a turn that ran out of time is nudged on.'),
  max_sleeps: count.default(20).describe('How often one attempt may wait for a job before the loop pauses.'),
  deep_review: Flag.default(true).describe("Whether a reviewer scans each node's diff."),
  max_tokens: numeral(z.int().min(1)).optional().describe('The loop pauses once it has used this many tokens.'),
  max_cost_usd: numeral(z.number().positive()).optional().describe('The loop pauses once it has cost this much.'),
  allow: kinds.describe('Kinds of concern that are accepted in advance for every node.'),
  protect: paths.describe('Further files that count as checks: paths, folders or globs.'),
  parallel: numeral(z.int().min(1).max(64)).default(1).describe('How many nodes work at once, each in a worktree.'),
  isolate: Flag.default(false).describe('Give each node a worktree, even one at a time.'),
  setup: Text.optional().describe('A shell command that prepares a worktree, such as npm ci.'),
  copy: paths.describe('Ignored files that each worktree gets a copy of, such as .env.'),
  commit: Flag.default(false).describe('Make one commit for each node that is done.'),
};

export const TOP_LEVEL_KEYS: string[] = Object.keys(TOP_LEVEL);

/** A graph as it is written. Whether its edges make sense is for rules.ts to say. */
export const GraphFile = mapping(TOP_LEVEL);
export type GraphFile = z.infer<typeof GraphFile>;

export function toGraph({ goal, graph, ...file }: GraphFile): Graph {
  const spell = spelledAs(graph.nodes.keys());
  return {
    goal: { description: goal.description, sources: goal.sources.map((source) => source.file) },
    constraints: graph.constraints,
    nodes: [...graph.nodes].map(([id, node]) => toNode(id, node)),
    edges: graph.edges.map((edge) => ({ ...edge, from: spell(edge.from), to: spell(edge.to) })),
    agent: file.agent,
    models: file.model_overrides,
    allow: file.allow,
    protect: file.protect,
    policy: {
      subagentTimeoutMs: file.subagent_timeout_ms,
      maxRetries: file.max_retries,
      stallRepairRounds: file.stall_repair_rounds,
      maxSleeps: file.max_sleeps,
      deepReview: file.deep_review,
      maxTokens: file.max_tokens,
      maxCostUsd: file.max_cost_usd,
      parallel: file.parallel,
      isolate: file.isolate,
      setup: file.setup,
      copy: file.copy,
      commit: file.commit,
    },
  };
}

/** An edge may name a node in another letter case or width, as long as only one node can be meant. */
export function spelledAs(ids: Iterable<string>): (typed: string) => string {
  const fold = (id: string): string => id.normalize('NFKC').toLowerCase();
  const meant = new Map<string, string | undefined>();
  for (const id of ids) meant.set(fold(id), meant.has(fold(id)) ? undefined : id);
  return (typed: string): string => meant.get(fold(typed)) ?? typed;
}

function toNode(id: string, node: z.infer<typeof TypedNode>): GraphNode {
  const { checklist, files_exist, command, dir, timeout, on, sbatch } = node.gate;
  return {
    id,
    name: node.name ?? id,
    description: node.description ?? node.name ?? id,
    constraints: node.constraints,
    skills: node.skills,
    model: node.model_override,
    skip: node.skip,
    gate: { checklist, filesExist: files_exist, command, dir, timeoutMs: timeout, on, sbatch },
    allow: node.allow,
    inPlace: node.in_place,
  };
}
