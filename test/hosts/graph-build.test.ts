import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createClaude } from '../../fixtures/hosts/claude.ts';
import { createCodex } from '../../fixtures/hosts/codex.ts';
import { loadGraph } from '../../runtime/graphs/read.ts';
import { NEVER, shown } from '../support/loops.ts';
import { onEachOpenCode } from '../support/opencode.ts';
import { answer, PLANNED_FILES } from '../support/proposals.ts';

const CYCLIC = answer((graph) => graph.edges.push({ from: 'green', to: 'red' }));

/** Its first graph has a cycle, which it mends when it is told of it. */
const builder = ({ text }) => (text.includes('red → green → red') ? answer() : CYCLIC);

function expectRepairedBuild({ dir, requests }, output) {
  expect(output).toMatch(/● {2}red +⬜ NEW +Write the test\n +▼ +\(hard\/interface\)/);
  expect(output).toContain('  red\n    $ ! node --test\n  green\n    $ node --test');
  expect(loadGraph(dir)).toMatchObject({ name: '.todolist-loop/graph.yaml', graph: { nodes: [{ id: 'red' }, {}] } });
  expect(existsSync(join(dir, '.lmas/loops'))).toBe(false);

  expect(requests).toHaveLength(2);
  expect(requests[0].text).toContain('| 3: 1. Write a failing test for slugify.');
  expect(requests[1].messages).toContainEqual({ role: 'assistant', text: CYCLIC });
  for (const { tools } of requests) {
    expect(tools).toContain('read');
    expect(tools.filter((tool) => /bash|shell|write|edit|patch|task|subagent|lmas_start/.test(tool))).toEqual([]);
  }
}

onEachOpenCode({}, (host) => {
  test('/todolist-loop-build repairs an invalid answer, shows the graph, and will not overwrite it', async () => {
    const project = host.project(builder, PLANNED_FILES);
    const session = await project.createSession();
    await session.command('todolist-loop-build', '@plan.md');
    await expect.poll(() => shown(session)).toContain('then run: /todolist-loop .todolist-loop/graph.yaml');

    await session.command('todolist-loop-build', 'plan.md');
    await expect.poll(() => shown(session)).toContain('graph.yaml already exists');
    expectRepairedBuild(project, await shown(session));
  });

  test('lmas graph build repairs an invalid answer in the same session', async () => {
    const project = host.project(builder, PLANNED_FILES);
    const { exitCode, stdout, stderr } = await project.lmas(['graph', 'build', 'plan.md']);
    expect(exitCode, stderr).toBe(0);
    expectRepairedBuild(project, stdout);
  });

  test('Ctrl-C stops the agent and keeps the old graph', async () => {
    const project = host.project(() => NEVER, PLANNED_FILES);
    writeFileSync(join(project.dir, 'target.yaml'), 'mine');
    const building = project.lmas(['graph', 'build', 'plan.md', '--force']);
    await expect.poll(() => project.requests).toHaveLength(1);
    building.kill('SIGINT');
    expect(await building).toMatchObject({ exitCode: 3, stderr: expect.stringContaining('Stopped by SIGINT') });
    expect(readFileSync(join(project.dir, 'target.yaml'), 'utf8')).toBe('mine');
  });
});

test.each([
  ['claude', createClaude, 'claude-sonnet-5-6'],
  ['codex', createCodex, 'other'],
])('lmas graph build --agent %s needs no OpenCode, and takes a bare model name', async (agent, create, model) => {
  const host = await create();
  onTestFinished(host.dispose);
  const project = host.project(builder, PLANNED_FILES);
  const { exitCode, stdout, stderr } = await project.lmas([
    'graph',
    'build',
    'plan.md',
    '--agent',
    agent,
    '--model',
    model,
  ]);
  expect(exitCode, stderr).toBe(0);
  expect(stdout).toContain('  green\n    $ node --test');
  expect(new Set(project.requests.map((request) => request.model))).toEqual(new Set([model]));
});
