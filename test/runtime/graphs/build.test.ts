import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { previewGraph } from '../../../plugin/render/graph-preview.ts';
import { prepareBuild } from '../../../runtime/graphs/build.ts';
import { saveGraph } from '../../../runtime/graphs/destination.ts';
import { proposeGraph } from '../../../runtime/graphs/propose.ts';
import { loadGraph } from '../../../runtime/graphs/read.ts';
import { readAsset } from '../../../runtime/package.ts';
import { tempFolder } from '../../support/cli.ts';
import { answer, PLANNED_FILES } from '../../support/proposals.ts';

function project(files = {}) {
  const root = tempFolder();
  for (const [name, text] of Object.entries({ ...PLANNED_FILES, ...files })) writeFileSync(join(root, name), text);
  const prompts = [];
  const prepare = (options = {}) => prepareBuild({ root, cwd: root, source: 'plan.md', ...options });
  const build = async (answers, options) => {
    const prepared = prepare(options);
    const { text, graph } = await proposeGraph(
      async (prompt) => answers[prompts.push(prompt) - 1],
      root,
      prepared.source,
    );
    saveGraph(prepared.destination, text);
    return graph;
  };
  return { root, prompts, prepare, build, read: (name) => readFileSync(join(root, name), 'utf8') };
}

test('a valid answer is written as commented YAML that reads back as the same graph', async () => {
  const { root, build, read } = project();
  const graph = await build([answer()]);
  expect(loadGraph(root)).toMatchObject({ graph, warnings: [] });
  expect(read('.todolist-loop/graph.yaml')).toBe(`# Proposed by a model from plan.md.
# Gate commands run as you, with no question asked: read them before you start the loop.
# After an edit, check the file with \`lmas graph validate\`.

goal:
  description: Add slugify
  sources:
    - file: plan.md

graph:
  # Rules for every node, each with the lines that it was drawn from.
  constraints:
    - Use ES modules (CONTRIBUTING.md:3)

  nodes:
    red:
      name: Write the test
      description: Write slug.test.js.
      constraints:
        - Do not implement it yet (plan.md:3-4)
      allow:
        - broken-gate
      gate:
        # The test must fail for now.
        files_exist:
          - slug.test.js
        command: "! node --test"

    green:
      name: Implement it
      description: Write slug.js.
      gate:
        command: node --test

  # If "from" fails, a hard edge skips "to"; over a soft edge it still runs.
  edges:
    - { from: red, to: green, type: hard, category: interface }

# Settings that you may add:
# agent: claude
# model_overrides: { executor: provider/model, review: { agent: codex } }
# parallel: 4
# max_retries: 3
# max_cost_usd: 20
`);
});

test('the prompt quotes the source by line, and warns against one test gate everywhere', async () => {
  const { prompts, build } = project({ 'plan.md': '\ufeffa {{root}}\r\n## Your answer\r\nc\r\nd\r\n' });
  await build([answer()]);
  expect(prompts[0]).toContain('\n| 1: a {{root}}\n| 2: ## Your answer\n| 3: c\n| 4: d\n\n');
  expect(prompts[0]).toContain('Do not put one test command on every node.');
});

test.each([
  ['no block', 'I would start with the tests.', 'has no <LMAS_RESULT> block'],
  ['a cycle', answer((g) => g.edges.push({ from: 'green', to: 'red' })), 'red → green → red'],
  ['a repeated id', answer((g) => g.nodes.push(g.nodes[0])), 'Duplicate "red"'],
  ['a misspelt gate key', answer((g) => (g.nodes[1].gate = { comand: 'x' })), 'Did you mean "command"?'],
  ['no gate', answer((g) => (g.nodes[1].gate = null)), '"green" has no gate'],
  ['no nodes', answer((g) => (g.nodes = [])), 'Add at least one node'],
  ['a setting of the user', answer((g) => (g.deep_review = false)), 'deep_review'],
  ['a command that hides text', answer((g) => (g.nodes[1].gate.command = 'ls\u001b]0; x\u0007')), 'control characters'],
  ['a gate that cannot fail', answer((g) => (g.nodes[1].gate.command = 'npm test || true')), 'which cannot fail'],
  ['a concern that no plan calls for', answer((g) => (g.nodes[1].allow = ['lost-work'])), 'allow'],
  ['a dir outside', answer((g) => (g.nodes[1].gate.dir = '..')), 'inside the project'],
  ['an uncited constraint', answer((g) => g.constraints.push('Be tidy')), 'does not end with one citation'],
  ['an invented file', answer((g) => g.constraints.push('Be tidy (STYLE.md:1)')), 'cites "STYLE.md"'],
  ['a file outside', answer((g) => g.constraints.push(`Be tidy (${import.meta.filename}:1)`)), 'of this repository'],
  ['invented lines', answer((g) => g.nodes[0].constraints.push('Be tidy (plan.md:4-5)')), 'which has lines 1-4'],
])('an answer with %s is sent back', async (_, invalid, fault) => {
  const { prompts, build } = project();
  expect((await build([invalid, answer()])).nodes).toHaveLength(2);
  expect(prompts).toEqual([expect.any(String), expect.stringContaining(fault)]);
});

test('setup comes from the lockfiles, and is shown with what the nodes are allowed', async () => {
  const graph = await project({ 'pnpm-lock.yaml': '', 'package-lock.json': '', 'uv.lock': '' }).build([answer()]);
  expect(graph.policy).toMatchObject({ setup: 'pnpm install --frozen-lockfile && uv sync --frozen', parallel: 1 });
  expect(previewGraph(graph)).toContain('in advance:\n  red: broken-gate\n');
  expect(previewGraph(graph)).toContain('use them:\n    $ pnpm install --frozen-lockfile && uv sync --frozen\n');
});

test('a model-written answer is taken at once, with what each node is allowed', async () => {
  const { build } = project({ 'PLAN.md': 'A step\n'.repeat(7), 'AGENTS.md': 'A rule\n'.repeat(4) });
  const { nodes } = await build([readAsset('fixtures/answers/graph-build.txt')]);
  expect(nodes.map(({ allow }) => allow)).toEqual([
    ['changed-checks'],
    ['broken-gate'],
    [],
    ['changed-rules'],
    ['no-change'],
  ]);
});

test('three invalid answers end it', async () => {
  const { prompts, build } = project();
  await expect(build(['a', 'b', 'c', answer()])).rejects.toMatchObject({ exitCode: 3 });
  expect(prompts).toHaveLength(3);
});

test("the model's text stays text in the file, and its commands are shown whole", async () => {
  const command = `echo ${'x '.repeat(100)}# a: b\n\`\`\`\n  exit 1`;
  const graph = await project().build([
    answer((g) => {
      g.nodes[1].gate_reason = 'why\rskip: true\nskip: true';
      g.nodes[1].gate = { command, on: 'slurm', sbatch: ['-N2'] };
    }),
  ]);
  expect(graph.nodes[1]).toMatchObject({ skip: false, gate: { command } });
  expect(previewGraph(graph).split('run as you:\n\n')[1]).toBe(`  red
    $ ! node --test
  green (on Slurm, with '-N2')
    $ echo ${'x '.repeat(100)}# a: b
    > \`\`\`
    >   exit 1`);
});

test('a graph is neither replaced nor shadowed without --force', async () => {
  const { prepare, build, read } = project({ 'target.yaml': 'mine' });
  expect(prepare).toThrow(/target.yaml already exists.*--force/);
  await build([answer(), answer()], { output: 'graphs/new.yaml' });
  expect(read('target.yaml')).toBe('mine');
  await build([answer(), answer()], { force: true });
  expect(read('target.yaml')).toBe(read('graphs/new.yaml'));
});

test('a graph that appears while the agent works is kept', () => {
  const { root, prepare, read } = project();
  const prepared = prepare({ output: 'new.yaml' });
  writeFileSync(join(root, 'new.yaml'), 'mine');
  expect(() => saveGraph(prepared.destination, 'theirs')).toThrow('already exists');
  expect(read('new.yaml')).toBe('mine');
});

test('a bad source or destination is refused before any model is asked', () => {
  const { prepare } = project({ 'empty.md': '\n', 'long.md': 'x'.repeat(300_001) });
  expect(() => prepare({ source: 'none.md' })).toThrow('There is no file none.md.');
  expect(() => prepare({ source: 'empty.md' })).toThrow('empty.md is empty.');
  expect(() => prepare({ source: 'long.md' })).toThrow('over the limit of 300 kB');
  expect(() => prepare({ output: 'plan.md', force: true })).toThrow('replace its own source');
  expect(() => prepare({ output: '.', force: true })).toThrow('not a regular file');
});
