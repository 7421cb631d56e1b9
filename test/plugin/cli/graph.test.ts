import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadGraph } from '../../../runtime/graphs/read.ts';
import { packagePath, readAsset } from '../../../runtime/package.ts';
import { lmas, tempFolder } from '../../support/cli.ts';

function projectWith(text) {
  const dir = tempFolder();
  writeFileSync(join(dir, 'target.yaml'), text);
  return dir;
}

test('validate passes a graph that has only warnings', async () => {
  expect(await lmas(projectWith('graph: {nodes: {a: }}'), ['graph', 'validate'])).toMatchObject({
    exitCode: 0,
    stdout: 'target.yaml is valid: 1 node, 0 edges, 1 warning.',
    stderr: expect.stringMatching(/^target.yaml:1:17: warning: /),
  });
});

test('an invalid graph exits 2 with its problems, as text or JSON, and is not drawn', async () => {
  const dir = projectWith('graph: {nodes: {a: {gate: {comand: x}}}}');
  const [drawn, json] = await Promise.all([lmas(dir, ['graph', 'render']), lmas(dir, ['graph', 'validate', '--json'])]);
  expect(drawn).toMatchObject({ exitCode: 2, stdout: 'target.yaml is not valid: 1 error.' });
  expect(drawn.stderr).toMatch(/^target.yaml:1:28: error: Unknown key "comand"/);
  expect(json.exitCode).toBe(2);
  expect(JSON.parse(json.stdout)).toMatchObject({
    valid: false,
    problems: [{ severity: 'error', line: 1, column: 28 }],
  });
});

test('render draws for a terminal or for Mermaid, and schema prints JSON', async () => {
  const sample = packagePath('fixtures/graphs/upgrade.yaml');
  const commands = [['render', sample, '--ascii'], ['render', sample, '--mermaid'], ['schema']];
  const [ascii, mermaid, schema] = await Promise.all(commands.map((args) => lmas(tempFolder(), ['graph', ...args])));
  expect(ascii.stdout).toContain('dashboards      ⏭️ SKIP  Update the dashboards');
  expect(ascii.stdout).not.toContain('\u001b');
  expect(mermaid.stdout).toMatch(/^flowchart TD\n/);
  expect(JSON.parse(schema.stdout).required).toEqual(['graph']);
});

test('a plan given as a graph names import, which writes the graph once and shows its commands', async () => {
  const dir = tempFolder();
  writeFileSync(join(dir, 'my plan.md'), `\ufeff${readAsset('fixtures/plans/ralphex.md').replaceAll('\n', '\r\n')}`);
  expect((await lmas(dir, ['loop', 'run', 'my plan.md'])).stderr).toContain("`lmas graph import 'my plan.md'`");

  expect(await lmas(dir, ['graph', 'import', 'my plan.md'])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(
      /^ralphex: 2 tasks to do, and 1 that .*\$ go test .*try .todolist-loop\/graph.yaml$/s,
    ),
    stderr: expect.stringContaining('my plan.md: Left out under "Afterwards"'),
  });
  expect(loadGraph(dir)).toMatchObject({ warnings: [], graph: { goal: { sources: ['my plan.md'] } } });
  expect(await lmas(dir, ['graph', 'import', 'my plan.md'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('--force'),
  });
});
