import type * as z from 'zod';
import type { Graph, GraphNode, Model, ModelOverrides } from './graph.ts';
import { mapping, Text } from './typed.ts';

export const ROLES = ['executor', 'light_review', 'deep_review', 'root_cause'] as const;
export type Role = (typeof ROLES)[number];

/** `provider/model`, where the model may hold slashes of its own, or a mapping of the two. */
export const TypedModel: z.ZodType<Model> = mapping(
  {
    provider: Text.describe('A provider that OpenCode knows, such as openai.'),
    model: Text.describe("The model's id at that provider."),
  },
  (text) => /^(?<provider>[^/]+)\/(?<model>.+)$/.exec(text.trim())?.groups ?? text,
);

export const TypedOverrides: z.ZodType<ModelOverrides> = mapping({
  executor: TypedModel.optional().describe('The model that does the work.'),
  review: TypedModel.optional().describe('The model of both reviews, unless one has its own.'),
  light_review: TypedModel.optional().describe('The model that answers checklists.'),
  deep_review: TypedModel.optional().describe('The model that scans diffs.'),
  root_cause: TypedModel.optional().describe('The model that diagnoses repeated failure.'),
});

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

/** Each model that some role could be given, once, so that all can be checked before any work starts. */
export function modelsInUse(graph: Graph, plugin: ModelOverrides): Model[] {
  const chosen = graph.nodes.flatMap((node) => ROLES.flatMap((role) => chooseModel(role, node, graph, plugin) ?? []));
  return [...new Map(chosen.map((model) => [modelName(model), model])).values()];
}

function overrideFor(role: Role, overrides: ModelOverrides): Model | undefined {
  return overrides[role] ?? (role === 'light_review' || role === 'deep_review' ? overrides.review : undefined);
}
