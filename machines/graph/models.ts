import type * as z from 'zod';
import { AgentName, type Graph, type GraphNode, type Model, type ModelOverrides } from './graph.ts';
import { mapping, Text, word } from './typed.ts';

export const ROLES = ['executor', 'light_review', 'deep_review', 'root_cause'] as const;
export type Role = (typeof ROLES)[number];

/** A mapping, or one text that `parseModelFlag` reads. */
export const TypedModel: z.ZodType<Model> = mapping(
  {
    agent: word(AgentName.options).optional().describe("The program that runs it. The default is the loop's."),
    provider: Text.optional().describe('A provider that OpenCode knows, such as openai.'),
    model: Text.optional().describe("The model's id, such as sonnet. The default is the agent's own."),
  },
  parseModelFlag,
)
  .refine(
    ({ agent, provider, model }) => model !== undefined || (agent !== undefined && provider === undefined),
    'Name a model, as in openai/gpt-5 or {agent: claude, model: sonnet}.',
  )
  .transform((typed) => (typed.model && !typed.provider ? { ...typed, ...splitProvider(typed.model) } : typed));

export const TypedOverrides: z.ZodType<ModelOverrides> = mapping({
  executor: TypedModel.optional().describe('The model that does the work.'),
  review: TypedModel.optional().describe('The model of both reviews, unless one has its own.'),
  light_review: TypedModel.optional().describe('The model that answers checklists.'),
  deep_review: TypedModel.optional().describe('The model that scans diffs.'),
  root_cause: TypedModel.optional().describe('The model that diagnoses repeated failure.'),
});

/** `provider/model`, a bare name such as `sonnet`, or an agent's name, which stands for that agent's default model. */
export function parseModelFlag(text: string): Model {
  const agent = AgentName.safeParse(text.trim().toLowerCase()).data;
  return agent ? { agent } : splitProvider(text.trim());
}

/** Why the model cannot run where `loopAgent` plays the roles that name no agent, and what to write instead. */
export function modelFault(
  { agent, provider, model }: Model,
  loopAgent: AgentName,
): { what: string; fix: string } | undefined {
  if ((agent ?? loopAgent) !== 'opencode' || provider !== undefined || model === undefined) return undefined;
  return {
    what: `The model ${JSON.stringify(model)} has no provider, which OpenCode needs.`,
    fix: 'Write it as provider/model, such as openai/gpt-5, or name claude or codex as the agent.',
  };
}

/** The model as its agent names it. Undefined leaves the choice to the agent. */
export function modelId({ provider, model }: Model): string | undefined {
  return provider === undefined ? model : `${provider}/${model}`;
}

/** For people. */
export function modelName(model: Model): string {
  return [model.agent, modelId(model)].filter(Boolean).join(': ');
}

/**
 * The node's model, then the graph's, then the plugin's. Undefined leaves it to the session.
 * A node's own model is its executor's alone, so that a cheap model never comes to grade its own work.
 */
export function chooseModel(role: Role, node: GraphNode, graph: Graph, plugin: ModelOverrides): Model | undefined {
  return (role === 'executor' ? node.model : undefined) ?? overrideFor(role, graph.models) ?? overrideFor(role, plugin);
}

function overrideFor(role: Role, overrides: ModelOverrides): Model | undefined {
  return overrides[role] ?? (role === 'light_review' || role === 'deep_review' ? overrides.review : undefined);
}

/** Only the first slash ends the provider, as a model's id may hold slashes of its own. */
function splitProvider(id: string): Model {
  return { ...(/^(?<provider>[^/]+)\/(?<model>.+)$/.exec(id)?.groups ?? { model: id }) };
}
