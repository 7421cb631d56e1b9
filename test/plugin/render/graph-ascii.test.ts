import fc from 'fast-check';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { drawGraph } from '../../../plugin/render/graph-ascii.ts';
import { checkGraph } from '../../../runtime/graphs/check.ts';
import { loadGraph } from '../../../runtime/graphs/read.ts';
import { packagePath, readAsset } from '../../../runtime/package.ts';
import { sketch } from '../../support/graphs.ts';

const numbered = (count, line) => Array.from({ length: count }, (_, index) => line(index));
const body = (drawing) => drawing.split('\n\n')[1];

test('a fork and a join are drawn with every edge, status and note', () => {
  const { graph } = loadGraph(packagePath('fixtures/graphs'), 'csv-export.yaml');
  const statuses = { contract: 'DONE', 'failing-tests': 'FAIL', endpoint: 'SKIP', button: 'WIP' };
  const note = (id) => (id === 'button' ? 'attempt 2' : undefined);
  expect(drawGraph(graph, { status: (id) => statuses[id] ?? 'NEW', note })).toBe(
    `[Task Graph] Let customers export their orders as CSV

  ●    contract       ✅ DONE  Specify the endpoint
  ├─╮    (hard/interface)
  │ ●  failing-tests  ❌ FAIL  Write the tests first
  │ ▼    (hard/sequence)
  │ ●  endpoint       ⏭️ SKIP  Stream the CSV
  ▼ │    (hard/interface) from contract
  ● │  button         🔄 WIP   Add the export button · attempt 2
  ├─╯    (hard/data) from endpoint
  ▼      (soft/data) from button
  ●    release-notes  ⬜ NEW   Write the release notes

  1 DONE, 1 WIP, 1 FAIL, 1 SKIP, 1 NEW`,
  );
});

test('a soft edge is dashed, a line passes behind a lane, and wide ids stay aligned', () => {
  expect(body(drawGraph(sketch('a > 数据清洗', 'a ~ c', 'a ~ d', '数据清洗 > d')))).toBe(
    `  ●      a         ⬜ NEW
  ├─╮      (hard/sequence)
  ╎ ●    数据清洗  ⬜ NEW
  ├╌│╌╮    (soft/sequence) from a
  ╎ │ ●  c         ⬜ NEW
  ├─╯      (hard/sequence) from 数据清洗
  ▼        (soft/sequence) from a
  ●      d         ⬜ NEW`,
  );
});

test('a graph in the format of todolist-loop is drawn with its side branch', () => {
  const node = (id) =>
    `    ${id}:\n      name: "The ${id} step"\n      gate:\n        checklist:\n          - "It works"\n`;
  const edge = (from, to, type = 'hard', category = 'sequence') =>
    `    - from: ${from}\n      to: ${to}\n      type: ${type}\n      category: ${category}\n`;
  const nodes = ['setup', 'build', 'test', 'lint', 'deploy'].map(node);
  const edges = [
    edge('setup', 'build'),
    edge('build', 'test'),
    edge('test', 'lint', 'soft', 'data'),
    edge('test', 'deploy'),
  ];
  const { graph, problems } = checkGraph(`graph:\n  nodes:\n${nodes.join('')}  edges:\n${edges.join('')}`);
  expect(problems).toEqual([]);
  expect(body(drawGraph(graph))).toBe(
    `  ●    setup   ⬜ NEW   The setup step
  ▼      (hard/sequence)
  ●    build   ⬜ NEW   The build step
  ▼      (hard/sequence)
  ●    test    ⬜ NEW   The test step
  ├╌╮    (soft/data)
  │ ●  lint    ⬜ NEW   The lint step
  ▼      (hard/sequence) from test
  ●    deploy  ⬜ NEW   The deploy step`,
  );
});

test('a wide fork and join shares a lane, and edges with no lane left are broken off', () => {
  const fan = drawGraph(sketch(...numbered(100, (n) => `split > w${n} > join`)));
  expect(fan).not.toContain('⋮');
  expect(fan).toContain('  │ │ │ │ ●  w98 ');
  const pairs = drawGraph(sketch(...numbered(9, (n) => `r${n}`), ...numbered(9, (n) => `r${n} > s${n}`)));
  expect(pairs).toMatch(/● {2}r8 .*\n.*⋮\n/);
  expect(pairs).toMatch(/╭⋯ +\(hard\/sequence\) from r8\n/);
});

test('in any graph, the labels name exactly its edges and no line is too wide', () => {
  const pairs = fc.uniqueArray(fc.tuple(fc.nat(24), fc.integer({ min: 1, max: 12 }), fc.constantFrom('>', '~')), {
    minLength: 1,
    maxLength: 60,
    size: 'max',
  });
  fc.assert(
    fc.property(pairs, (list) => {
      const graph = sketch(...list.map(([from, step, sign]) => `n${from} ${sign} n${from + step}`));
      for (const node of graph.nodes) node.name = '名'.repeat(50);
      const lines = body(drawGraph(graph)).split('\n');
      const idOn = (line) => /●.*? (n\d+) /.exec(line)?.[1];
      const drawn = lines.flatMap((line, at) => {
        const [, type, from = idOn(lines[at - 1])] = /\((\w+)\/\w+\)(?: from (\w+))?/.exec(line) ?? [];
        return type ? `${from} ${type} ${lines.slice(at).map(idOn).find(Boolean)}` : [];
      });
      expect(drawn.sort()).toEqual(graph.edges.map(({ from, type, to }) => `${from} ${type} ${to}`).sort());
      expect(Math.max(...lines.map((line) => stringWidth(line)))).toBeLessThanOrEqual(80);
    }),
    { numRuns: 15 },
  );
});

test('names, notes and the goal stay text', () => {
  const graph = sketch('a');
  const hostile = 'x\u001b[2J\u001b]0;title\u0007\n\u202ey';
  graph.goal.description = graph.nodes[0].name = hostile;
  expect(drawGraph(graph, { note: () => hostile })).toBe('[Task Graph] x y\n\n  ●  a  ⬜ NEW   x y · x y\n\n  1 NEW');
});

test('folding keeps what failed, what runs and what comes next, and only in a large graph', () => {
  const status = (id) => ({ 7: 'FAIL', 100: 'WIP' })[id] ?? (Number(id) < 100 ? 'DONE' : 'NEW');
  const chain = (length) => sketch(numbered(length, String).join(' > '));
  const drawing = drawGraph(chain(300), { status, fold: true });
  expect(drawing.match(/(?<=● +)\d+/g).map(Number)).toEqual([7, ...numbered(11, (n) => 100 + n)]);
  expect(drawing).toContain('99 DONE, 1 WIP, 1 FAIL, 199 NEW\n  Not drawn: 99 DONE, 189 NEW');
  expect(drawGraph(chain(20), { status, fold: true })).toBe(drawGraph(chain(20), { status }));
});

test("the manual's example is valid, and its drawing is current", () => {
  const manual = readAsset('docs/graphs.md');
  expect(checkGraph(/```yaml\n([^`]*)/.exec(manual)[1]).problems).toEqual([]);
  expect(manual).toContain(drawGraph(loadGraph(packagePath('fixtures/graphs'), 'csv-export.yaml').graph));
});
