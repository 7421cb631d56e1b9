import { expect, test } from 'vitest';
import { GraphFile, toGraph } from '../../../machines/graph/graph-file.ts';
import { chooseModel, modelName, modelsInUse, ROLES, TypedModel } from '../../../machines/graph/models.ts';

const graph = toGraph(
  GraphFile.parse({
    graph: { nodes: { own: { model_override: 'node/m' }, plain: null } },
    model_overrides: { review: 'graph/review', deep_review: { provider: 'graph', model: 'deep' } },
  }),
);
const plugin = { executor: TypedModel.parse('plugin/executor'), light_review: TypedModel.parse('plugin/light') };
const choices = (node) => ROLES.map((role) => chooseModel(role, node, graph, plugin)).map((m) => m && modelName(m));

test('a model comes from the node, then the graph, then the plugin, then the session', () => {
  expect(choices(graph.nodes[0])).toEqual(['node/m', 'graph/review', 'graph/deep', undefined]);
  expect(choices(graph.nodes[1])).toEqual(['plugin/executor', 'graph/review', 'graph/deep', undefined]);
});

test('the models in use leave out one that is overridden everywhere', () => {
  expect(modelsInUse(graph, plugin).map(modelName)).toEqual([
    'node/m',
    'graph/review',
    'graph/deep',
    'plugin/executor',
  ]);
});

test('only the first slash ends the provider', () => {
  expect(TypedModel.parse('openrouter/qwen/coder')).toEqual({ provider: 'openrouter', model: 'qwen/coder' });
  expect(TypedModel.safeParse('coder').success).toBe(false);
});
