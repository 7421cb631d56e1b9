import * as z from 'zod';
import type { Graph, GraphNode, Model, ModelOverrides } from './graph.ts';
import { mapping, Text } from './typed.ts';

export const ROLES = ['executor', 'light_review', 'deep_review', 'root_cause'] as const;
export type Role = (typeof ROLES)[number];

/** `provider/model`, where the model may hold slashes of its own, or a mapping of the two. */
export const TypedModel: z.ZodType<Model> = z.preprocess(
  (input, context) => {
    if (typeof input !== 'string') return input;
    const [provider = '', ...rest] = input.split('/');
    if (rest.length > 0) return { provider, model: rest.join('/') };
    context.addIssue({ code: 'custom', message: 'Write it as provider/model, such as openai/gpt-5.' });
    return z.NEVER;
  },
  mapping({ provider: Text, model: Text }),
);

export function modelName({ provider, model }: Model): string {
  return `${provider}/${model}`;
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
