import { mkdirSync, readdirSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { loadGraph } from '../../../runtime/graphs/read.ts';
import { packagePath } from '../../../runtime/package.ts';
import { tempFolder } from '../../support/cli.ts';

const GRAPH = 'graph:\n  nodes:\n    café:\n';

function projectWith(content) {
  const root = tempFolder();
  writeFileSync(join(root, 'graph.yaml'), content);
  return root;
}

test('with no file named, the usual ones are tried in order, also from a subfolder', () => {
  const root = tempFolder();
  for (const folder of ['.todolist-loop', 'src']) mkdirSync(join(root, folder));
  const files = ['.todolist-loop/graph.yaml', 'graph.yaml', 'target.yaml'];
  for (const file of files) writeFileSync(join(root, file), GRAPH);
  for (const file of files) {
    expect(loadGraph(root, undefined, join(root, 'src'))).toMatchObject({ path: join(root, file), name: `../${file}` });
    rmSync(join(root, file));
  }
  expect(() => loadGraph(root)).toThrow(/none of .*target.yaml exists.*lmas graph build/);
});

test('a byte order mark changes nothing, not even a column', () => {
  const text = 'graph: {nodes: {a: }}';
  const { graph, warnings } = loadGraph(projectWith(text));
  expect(warnings).toEqual([expect.stringMatching(/^graph.yaml:1:17: warning/)]);
  expect(loadGraph(projectWith(`\ufeff${text}`))).toMatchObject({ graph, warnings });
});

test.each(['latin1', 'utf16le'])('a file in %s is refused, not misread', (encoding) => {
  expect(() => loadGraph(projectWith(Buffer.from(GRAPH, encoding)))).toThrow('graph.yaml is not UTF-8 text.');
});

test.each(readdirSync(packagePath('fixtures/graphs')))('the sample %s has no problem', (file) => {
  const root = tempFolder();
  writeFileSync(join(root, '.env'), '');
  expect(loadGraph(root, file, packagePath('fixtures/graphs')).warnings).toEqual([]);
});

test('a graph kept in a package is warned about gates that would run in the root', () => {
  const root = projectWith('');
  const warningsFor = (file, ...gates) => {
    mkdirSync(dirname(join(root, file)), { recursive: true });
    writeFileSync(
      join(root, file),
      `graph:\n nodes:\n${gates.map((gate, id) => `  ${id}: {gate: ${gate}}\n`).join('')}`,
    );
    return loadGraph(root, file).warnings;
  };
  mkdirSync(join(root, 'packages/api'), { recursive: true });
  for (const folder of ['.', 'packages/api']) writeFileSync(join(root, folder, 'package.json'), '{}');
  const bare = '{command: npm test}';
  const placed = ['{command: x, dir: .}', '{command: npm test -w packages/api}', '{checklist: x}'];

  expect(warningsFor('packages/api/plans/next.yaml', ...placed, bare, bare)).toEqual([
    expect.stringMatching(/next.yaml:6:14: warning: .*Add "dir: packages\/api" to this gate and 1 other like it/),
  ]);
  expect(warningsFor('packages/api/target.yaml', ...placed)).toEqual([]);
  expect(warningsFor('plans/next.yaml', bare)).toEqual([]);
});

test('a missing file, a folder and a file over 5 MB are refused by name', () => {
  const root = projectWith(GRAPH);
  truncateSync(join(root, 'graph.yaml'), 5 * 1024 * 1024 + 1);
  expect(() => loadGraph(root, 'plan.yaml')).toThrow('There is no file plan.yaml.');
  expect(() => loadGraph(root, '.')).toThrow('is not a regular file');
  expect(() => loadGraph(root)).toThrow('graph.yaml is over the limit of 5 MB.');
});

test('an invalid graph is refused with its errors', () => {
  expect(() => loadGraph(projectWith(`${GRAPH}      gat: {}`))).toThrow(/graph.yaml:4:7: error: .*Did you mean "gate"/);
});

test.each(readdirSync(packagePath('fixtures/plans')))(
  'the plan %s is refused with the command that imports it',
  (file) => {
    expect(() => loadGraph(packagePath('fixtures/plans'), file)).toThrow(`\`lmas graph import ${file}\``);
  },
);

test('an entry of copy that the project lacks is warned of', () => {
  const { warnings } = loadGraph(projectWith(`copy: [graph.yaml, "*.pem", .evn]\n${GRAPH}`));
  expect(warnings.filter((text) => text.includes('copy'))).toEqual([expect.stringMatching(/:1:29: .* no ".evn"/)]);
});
