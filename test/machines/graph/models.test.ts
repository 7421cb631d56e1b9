import { expect, test } from 'vitest';
import { GraphFile, toGraph } from '../../../machines/graph/graph-file.ts';
import {
  chooseModel,
  modelFault,
  modelName,
  parseModelFlag,
  ROLES,
  TypedModel,
} from '../../../machines/graph/models.ts';
import { modelsOf } from '../../../machines/loop/models.ts';

const graph = toGraph(
  GraphFile.parse({
    graph: { nodes: { own: { model_override: 'node/m', gate: { checklist: 'It works' } }, plain: null } },
    model_overrides: { review: 'graph/review', deep_review: { provider: 'graph', model: 'deep' } },
  }),
);
const plugin = { executor: TypedModel.parse('plugin/executor'), light_review: TypedModel.parse('plugin/light') };
const modelsInUse = (graph, models) =>
  modelsOf({ opening: { graph, flags: {}, agent: 'opencode' }, preparation: { models } });
const choices = (node) => ROLES.map((role) => chooseModel(role, node, graph, plugin)).map((m) => m && modelName(m));

test('a model comes from the node, then the graph, then the plugin, then the session', () => {
  expect(choices(graph.nodes[0])).toEqual(['node/m', 'graph/review', 'graph/deep', undefined]);
  expect(choices(graph.nodes[1])).toEqual(['plugin/executor', 'graph/review', 'graph/deep', undefined]);
});

test('the models in use leave out one that is overridden everywhere', () => {
  expect(modelsInUse(graph, plugin).map(modelName)).toEqual([
    'opencode: node/m',
    'opencode',
    'opencode: graph/review',
    'opencode: graph/deep',
    'opencode: plugin/executor',
  ]);
});

test.each([
  ['openrouter/qwen/coder', { provider: 'openrouter', model: 'qwen/coder' }],
  [' sonnet ', { model: 'sonnet' }],
  ['Codex', { agent: 'codex' }],
])('the text %j is the same model in a file and after --model', (text, model) => {
  expect(TypedModel.parse(text)).toEqual(model);
  expect(parseModelFlag(text)).toEqual(model);
});

test.each([
  [
    { agent: 'Claude', model: 'sonnet' },
    { agent: 'claude', model: 'sonnet' },
  ],
  [{ agent: 'codex', model: null }, { agent: 'codex' }],
  [
    { agent: 'opencode', model: 'p/m/x' },
    { agent: 'opencode', provider: 'p', model: 'm/x' },
  ],
  [
    { provider: 'p', model: 'm/x' },
    { provider: 'p', model: 'm/x' },
  ],
])('the mapping %j is read', (typed, model) => {
  expect(TypedModel.parse(typed)).toEqual(model);
});

test('one model name under two agents is two models in use', () => {
  const roles = {
    executor: { agent: 'claude', model: 'm' },
    review: { agent: 'codex', model: 'm' },
    root_cause: 'codex',
  };
  const mixed = toGraph(GraphFile.parse({ graph: { nodes: { a: null } }, model_overrides: roles }));
  expect(modelsInUse(mixed, {})).toEqual([roles.executor, { agent: 'codex' }, roles.review]);
});

test('only OpenCode needs a provider', () => {
  expect(modelFault({ model: 'sonnet' }, 'opencode').fix).toContain('provider/model');
  expect(modelFault({ agent: 'opencode', model: 'sonnet' }, 'claude')).toBeDefined();
  expect(modelFault({ model: 'sonnet' }, 'claude')).toBeUndefined();
  expect(modelFault({ agent: 'claude', model: 'sonnet' }, 'opencode')).toBeUndefined();
  expect(modelFault({ agent: 'opencode' }, 'opencode')).toBeUndefined();
});
