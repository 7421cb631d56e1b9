import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Graph } from '../../../machines/graph/graph.ts';
import { checkGraph } from '../../../runtime/graphs/check.ts';
import { formatProblem } from '../../../runtime/graphs/problem.ts';
import { readAsset } from '../../../runtime/package.ts';

const problemsOf = (text) => checkGraph(text).problems.map((problem) => formatProblem('g', problem));
const withNode = (node) => `graph:\n  nodes:\n    a: ${node}\n`;
const withGate = (...lines) => withNode(`\n      gate:\n${lines.map((line) => `        ${line}`).join('\n')}`);

test('every default is filled in, in a form that survives a log', () => {
  const { graph } = checkGraph(`graph: {nodes: {a: {gate: {command: x}}, b: {skip: true}}, edges: [{from: a, to: b}]}`);
  expect(graph.nodes[0]).toEqual({
    id: 'a',
    name: 'a',
    description: 'a',
    constraints: [],
    skills: [],
    skip: false,
    allow: [],
    inPlace: false,
    gate: { checklist: [], filesExist: [], command: 'x', timeoutMs: 3_600_000, on: 'local', sbatch: [] },
  });
  expect(graph.edges).toEqual([{ from: 'a', to: 'b', type: 'hard', category: 'sequence' }]);
  expect(graph.policy).toEqual({
    subagentTimeoutMs: 600_000,
    maxRetries: 3,
    stallRepairRounds: 2,
    maxSleeps: 20,
    deepReview: true,
    parallel: 1,
    isolate: false,
    copy: [],
    commit: false,
  });
  expect(Graph.parse(JSON.parse(JSON.stringify(graph)))).toEqual(graph);
});

test('all problems are reported at once, in order, each with its place and its fix', () => {
  const text = `max_retry: 2
graph:
  nodes:
    setup:
      gate:
        comand: ls
    build:
      skip: perhaps
    build:
    test:
  edges:
    - { from: setpu, to: build }
    - { from: build, to: test, type: sfot }
    - { from: test, to: build }
    - { to: test }
`;
  expect(checkGraph(text).graph).toBeUndefined();
  expect(problemsOf(text)).toEqual([
    'g:1:1: error: Unknown key "max_retry" in the file. Did you mean "max_retries"?',
    'g:6:9: error: Unknown key "comand" in graph.nodes.setup.gate. Did you mean "command"?',
    'g:8:13: error: graph.nodes.build.skip cannot be "perhaps". Write true or false.',
    'g:9:5: error: Duplicate "build", first on line 7. Rename or remove one.',
    'g:10:5: warning: Node "test" has no gate, so nothing shows that its task was done. Add a gate with a command, files_exist or a checklist.',
    'g:12:15: error: Unknown node "setpu". Did you mean "setup"?',
    'g:13:38: error: graph.edges[1].type cannot be "sfot". Did you mean "soft"? Write one of: hard, soft.',
    'g:14:7: error: This edge closes a cycle, so none of its nodes can start: build → test → build. Remove one of its edges.',
    'g:15:7: error: graph.edges[3].from is missing. Add it.',
  ]);
});

test.each([
  ['an empty file', '', /^g:1:1: error: graph.nodes is missing/],
  ['no nodes', 'graph: {nodes: {}}', /Add at least one node/],
  ['nodes as a list', 'graph:\n  nodes:\n  - id: a', /^g:3:3: .*cannot be a list. Write each node as its id/],
  ['tabs', 'graph:\n\tnodes:', /^g:2:1: .*Indent with spaces/],
  ['two graphs', `${withGate('command: x')}---\ngraph:`, /^g:6:1: .*second YAML document/],
  ['an empty misspelt gate key', withGate('command: x', 'checklsit:'), /^g:6:9: .*Did you mean "checklist"/],
  ['a key in another case', withGate('filesExist: x'), /Did you mean "files_exist"/],
  ['a key with an invisible character', withGate('command\u200b: x'), /"command\\u\{200b\}"/],
  [
    'an id that two nodes could be',
    'graph: {nodes: {ab: &s {skip: on}, AB: *s}, edges: {from: Ab, to: AB}}',
    /node "Ab"/,
  ],
  ['a gate key outside the gate', withNode('{command: x}'), /Move it under the "gate"/],
  ['depends_on', withNode('{depends_on: b}'), /an item of graph.edges/],
  ['a command that YAML would take the "!" from', withGate('command: ! grep x y'), /drops the "!".*in quotes/],
  ['a command that YAML reads as a list', withGate('command: [ -f x ]'), /^g:5:18: .*in quotes if it starts with "\["/],
  ['a colon in a command', withGate('command: echo a: b'), /Put text that holds ": " in quotes/],
  ['a colon in an item', withGate('checklist:', '- ok', '-', '- Pass: all'), /^g:8:11: .*checklist\[2\].*in quotes/],
  ['a glob that YAML reads as an alias', withGate('files_exist: *.md'), /"\*.md" has no complete anchor/],
  ['an alias inside its own anchor', 'x-a: &a [*a]', /no complete anchor/],
  ['a timeout of nothing', withGate('command: x', 'timeout: 0'), /above zero/],
  ['sbatch options for a local command', withGate('command: x', 'sbatch: -N2'), /Add "on: slurm"/],
  ['a bad sbatch option', withGate('command: x', 'on: slurm', 'sbatch: [-N2, --gres]'), /^g:7:23: .*needs its value/],
  [
    'no provider for OpenCode',
    `agent: OpenCode\n${withNode('{skip: on, model_override: gpt}')}`,
    /^g:4:35: .*as provider\/model/,
  ],
  ['a provider with no model', withNode('{model_override: {provider: p}}'), /Name a model/],
  ['an agent that is misspelt', withNode('{model_override: {agent: cluade}}'), /Did you mean "claude"/],
  ['a dir above the project', withGate('command: x', 'dir: a/../../b'), /^g:6:14: .*inside the project/],
  ['an absolute dir', withGate('command: x', 'dir: /srv/app'), /inside the project/],
  ['a copy from the home folder', `copy: [.env, ~/.npmrc]\n${withGate('command: x')}`, /^g:1:14: .*inside the project/],
  ['a copy of everything', `copy: ./\n${withGate('command: x')}`, /not the whole project/],
  ['a glob above the project', `protect: ../**\n${withGate('command: x')}`, /inside the project/],
  ['a kind that is misspelt', withNode('{allow: [no-changes]}'), /Did you mean "no-change"/],
  ['allow for everything', `allow: true\n${withGate('command: x')}`, /one of: changed-checks, broken-gate/],
  ['parallel as a flag', `parallel: true\n${withGate('command: x')}`, /Write a number/],
  ['setup as a list', `setup: [a, b]\n${withGate('command: x')}`, /Join commands with &&/],
  ['parallel under graph', `${withGate('command: x')}  parallel: 2`, /to the top level/],
  ['cwd for dir', withGate('command: x', 'cwd: api'), /Write it as "dir"/],
  ['an agent on a node', withNode('{agent: codex}'), /"model_override"/],
  ['a negative limit', `max_retries: -1\n${withGate('command: x')}`, /of at least 0/],
  ['a decimal comma', `max_cost_usd: 2,500\n${withGate('command: x')}`, /cannot be "2,500". Write a number/],
  ['a slip that holds an anchor', `max_retry: &n 2\nmax_sleeps: *n\n${withGate('command: x')}`, /"max_retries"/],
  ['ids that differ only in quoting', 'graph: {nodes: {1: {skip: on}, "1": {skip: on}}}', /Duplicate "1"/],
  ['an edge to itself', 'graph: {nodes: {a: {skip: on}}, edges: {from: a, to: a}}', /^g:1:33: .*: a → a\./],
])('%s is one error', (_, text, message) => {
  expect(problemsOf(text)).toEqual([expect.stringMatching(message)]);
  expect(checkGraph(text).graph).toBeUndefined();
});

test.each([
  ['a gate with nothing in it', withGate('command:', 'checklist: [""]'), /has no gate/],
  ['text cut short by a comment', withGate('checklist: Fixes issue #12'), /^g:5:32: .*ignores the line/],
  [
    'no provider and no agent',
    `model_overrides: {review: sonnet}\n${withGate('command: x')}`,
    /^g:1:27: .*claude or codex/,
  ],
  ['a dir with no command', withGate('files_exist: x', 'dir: api'), /only where a command runs/],
  ['a fallback on a hard edge', edges('{from: a, to: b, fallback: x}'), /never uses its fallback/],
  ['an edge given twice', edges('{from: a, to: b}, {from: a, to: b, type: soft}'), /already an edge/],
])('%s is only a warning', (_, text, message) => {
  expect(problemsOf(text)).toEqual([expect.stringMatching(message)]);
  expect(checkGraph(text).graph).toBeDefined();
});

function edges(items) {
  return `graph: {nodes: {a: {skip: on}, b: {skip: on}}, edges: [${items}]}`;
}

describe('a file as people type it', () => {
  const clean = `goal:
  description: Ship
  sources: [{ file: plan.md }]
graph:
  nodes:
    a:
      model_override: { provider: p, model: m/x }
      gate: { command: "true", checklist: [Works] }
    b:
      gate: { command: "true", checklist: [Works] }
  edges:
    - { from: a, to: b, type: soft, category: data }
deep_review: false
max_tokens: 2000000
`;
  const gate = 'gate: { command: "true", checklist: [Works] }';
  const json = { command: 'true', checklist: ['Works'] };

  test.each([
    ['CRLF', clean.replaceAll('\n', '\r\n')],
    ['the marks of a paste', `\`\`\`yaml\n${clean.replaceAll(' ', '\u00a0')}\`\`\`\n`],
    ['ids in another case or width', clean.replace('from: a, to: b', 'from: A, to: ｂ')],
    ['CR', clean.replaceAll('\n', '\r')],
    ['comments and document markers', `# Plan\n---\n${clean.replaceAll('\n', ' # note\n')}---\n`],
    ['values in another case', clean.replace('soft', 'Soft').replace('data', 'DATA').replace('false', 'No')],
    [
      'single items',
      clean.replaceAll('[Works]', 'Works').replace('[{ file: plan.md }]', 'plan.md').replace('- {', '{'),
    ],
    ['empty keys and items', `${clean.replace('    b:\n', '$&      name:\n      skills: ~\n')}max_retries: ""\n`],
    ['an unquoted true as a command', clean.replaceAll('"true"', 'true')],
    ['provider/model', clean.replace('{ provider: p, model: m/x }', 'p/m/x')],
    ['separators in a number', clean.replace('2000000', '2,000,000')],
    ['anchors and merge keys', clean.replace('gate: {', 'gate: &g {').replace(gate, 'gate: { <<: *g }')],
    ['a key that only holds anchors', `defaults:\n  one: &n { ${gate} }\n${clean.replaceAll(gate, '<<: [*n]')}`],
    [
      'JSON with tabs',
      JSON.stringify(
        {
          $schema: 'graph.schema.json',
          goal: { description: 'Ship', sources: ['plan.md'] },
          graph: {
            nodes: { a: { model_override: 'p/m/x', gate: json }, b: { name: null, gate: json } },
            edges: [{ from: 'a', to: 'b', type: 'soft', category: 'data' }],
          },
          deep_review: false,
          max_tokens: 2e6,
        },
        null,
        '\t',
      ),
    ],
  ])('with %s reads like a clean one', (_, text) => {
    expect(checkGraph(text)).toEqual({ graph: checkGraph(clean).graph, problems: [] });
  });

  test('has its kinds and paths tidied', () => {
    const top =
      'agent: Codex\nallow: No_Change, broken gate\ncopy: ./.env, data/\nprotect: spec/*.{a,b}, app/\\[id\\]\n';
    const { graph } = checkGraph(top + withGate('command: x', 'dir: .\\packages\\old/../api/'));
    expect(graph).toMatchObject({
      agent: 'codex',
      allow: ['no-change', 'broken-gate'],
      protect: ['spec/*.{a,b}', 'app/\\[id\\]'],
      policy: { copy: ['.env', 'data'] },
      nodes: [{ gate: { dir: 'packages/api' } }],
    });
  });

  test('keeps the order and spelling of any id', () => {
    const ids = ['10', '2', '1.10', '1.1', '007', '数据', 'no', '__proto__', 'caf\u00e9'];
    const { graph } = checkGraph(`graph:
  nodes: {${ids.map((id) => `${id}: `).join(', ')}}
  edges: [{from: 1.10, to: "2"}, {from: cafe\u0301, to: 007}]`);
    expect(graph.nodes.map(({ id }) => id)).toEqual(ids);
    expect(graph.edges.map(({ from, to }) => `${from} ${to}`)).toEqual(['1.10 2', 'caf\u00e9 007']);
  });

  test('lets its own key win over a merged one, before it or after', () => {
    const text = `x-g: &g {command: merged, timeout: 1s, on: slurm}\n${withGate('command: own', '<<: *g', 'timeout: 2s')}`;
    expect(checkGraph(text).graph.nodes[0].gate).toMatchObject({ command: 'own', timeoutMs: 2000, on: 'slurm' });
  });
});

describe('limits', () => {
  const ids = (count) => Array.from({ length: count }, (_, index) => `n${index}`);

  test('5,000 nodes that share an anchor are read, and a cycle through all of them is found', () => {
    const nodes = ids(5000).map((id) => `    # A comment\n\n    ${id}: *n\n`);
    const ring = ids(5000).map((id, index) => `  - {from: ${id}, to: n${(index + 1) % 5000}}\n`);
    const text = `x-n: &n {gate: {command: x}}\ngraph:\n  nodes:\n${nodes.join('')}  edges:\n${ring.join('')}`;
    expect(problemsOf(text)).toEqual([expect.stringMatching(/: n0 → n1 → .* → n49 → \(4950 more\) → n0\./)]);
  });

  test('more nodes are refused by name, without reading to the end', () => {
    const refusal = [expect.stringContaining('over the limit of 5,000 nodes')];
    expect(problemsOf(`graph: {nodes: {${ids(5001)}}}`)).toEqual(refusal);
    expect(problemsOf(`graph:\n nodes:\n  ${ids(6000).join(':\n  ')}:\n"unclosed`)).toEqual(refusal);
  });

  test.each([
    ['values', 'x'],
    ['text', 'x'.repeat(100_000)],
  ])('aliases that multiply %s are refused by name', (_, seed) => {
    const levels = ids(30).map((id, index) => `x-${id}: &n${index + 1} [${`*${id}, `.repeat(9)}]\n`);
    expect(problemsOf(`x-seed: &n0 ${seed}\n${levels.join('')}`)).toEqual([expect.stringContaining('Alias expansion')]);
  });

  test('deep nesting is refused', () => {
    expect(problemsOf('['.repeat(4_000_000))).toEqual([expect.stringContaining('nests more than 50')]);
  });
});

test('any slip in a sample gives a graph or an error with a place, never an exception', () => {
  const sample = readAsset('fixtures/graphs/upgrade.yaml');
  const slip = fc.constantFrom(...':-[]{}"\'&*!|>#?,\n\t ', '<<: ', '!!set ', '!!omap ', '---\n', '');
  const edits = fc.array(fc.tuple(fc.nat(sample.length), fc.nat(12), slip), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(edits, (list) => {
      const text = list.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), sample);
      const { graph, problems } = checkGraph(text);
      expect(graph === undefined).toBe(problems.some(({ severity }) => severity === 'error'));
      for (const { line } of problems) expect(line).toBeLessThanOrEqual(text.split('\n').length);
    }),
    { numRuns: 40 },
  );
});
