import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import * as z from 'zod';
import { graphJsonSchema } from '../../../machines/graph/json-schema.ts';
import { packagePath, readAsset } from '../../../runtime/package.ts';

const editor = z.fromJSONSchema(graphJsonSchema());
const accepts = (text) => editor.safeParse(parse(text, { merge: true })).success;

test.each(readdirSync(packagePath('fixtures/graphs')))('an editor accepts the sample %s', (file) => {
  expect(accepts(readAsset(`fixtures/graphs/${file}`))).toBe(true);
});

test('an editor accepts the short forms', () => {
  const nodes = '{1: , 2: {name: , model_override: p/m, gate: {checklist: one, command: true}}}';
  expect(accepts(`goal: Ship\ngraph: {nodes: ${nodes}, edges: {from: 1, to: 2, type: }}`)).toBe(true);
});

test('an editor accepts agents, concerns and worktrees', () => {
  const node = '{allow: no-change, in_place: true, model_override: {agent: codex}, gate: {command: x, dir: api}}';
  const top =
    'agent: claude\nallow: [flaky-gate]\nprotect: [a/**]\nparallel: 4\nsetup: npm ci\ncopy: .env\ncommit: true';
  expect(accepts(`${top}\nmodel_overrides: {review: sonnet}\ngraph: {nodes: {a: ${node}}}`)).toBe(true);
});

test.each([
  'graph: {nodes: {a: {allow: [everything]}}}',
  'graph: {nodes: {a: {model_override: {agent: other}}}}',
  'graph: {nodes: {a: {}}}\nparallel: 0',
  'graph: {nodes: {a: {gate: {comand: x}}}}',
  'graph: {nodes: {a: {}}, edges: [{from: a}]}',
  'graph: {nodes: {a: {}}, edges: [{from: a, to: a, type: firm}]}',
  'graph: {nodes: {a: {}}}\nmax_retries: -1',
  'goal: Ship',
])('an editor flags %j', (text) => {
  expect(accepts(text)).toBe(false);
});

test('an editor can show what a key means and its default', () => {
  expect(graphJsonSchema().properties.max_retries).toMatchObject({ default: 3, description: expect.any(String) });
});
