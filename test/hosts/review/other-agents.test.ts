import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { createClaude } from '../../../fixtures/hosts/claude.ts';
import { createCodex } from '../../../fixtures/hosts/codex.ts';
import { openTerminal } from '../../../fixtures/hosts/terminal.ts';
import { finding, verdict } from '../../../fixtures/model/verdicts.ts';
import { findOnPath } from '../../../runtime/system/process/exec.ts';
import { write } from '../../runtime/git/project.ts';
import { FEEDBACK, reviewProject } from './project.ts';

const codex = await createCodex();
await createClaude({ home: codex.home, model: codex.model });
afterAll(() => codex.dispose());

test('with no OpenCode, Claude Code reviews and inspects in its own sessions, and Codex builds and fixes in one', async () => {
  const verdicts = ['REVISE', 'APPROVED', 'APPROVED'];
  const greetings = ['hi', 'hello'];
  const project = reviewProject(codex, ({ tools, afterTool }) => {
    if (tools.includes('Read')) return verdict(verdicts.shift());
    return afterTool ? 'Built.' : codex.shell(`echo ${greetings.shift()} >greeting.txt`);
  });
  expect(existsSync(join(codex.home.bin, 'opencode'))).toBe(false);

  const first = await project.review(1, 'plan');
  write(project.dir, { 'PLAN.feedback.json': FEEDBACK });
  const second = await project.review(0, 'plan --feedback PLAN.feedback.json');
  expect(second).toMatchObject({ provider: 'claude', session_id: first.session_id, tokens: first.tokens });
  expect(project.requests[1].messages.filter(({ role }) => role === 'assistant')).toHaveLength(1);

  await project.review(0, 'authorize --builder codex');
  const built = await project.review(0, 'build');
  await project.review(1, 'proof');
  expect(await project.review(0, 'build')).toMatchObject({ provider: 'codex', session_id: built.session_id });
  await project.review(0, 'proof');
  expect(await project.review(2, 'inspect --agent codex')).toContain('no agent grades its own work');
  const inspected = await project.review(0, 'inspect');
  expect(inspected).toMatchObject({ inspector: 'claude', observed_models: [expect.stringMatching(/^anthropic\//)] });
  expect(inspected.session_id).not.toBe(first.session_id);
  for (const { artifacts } of [built, inspected]) {
    expect(readdirSync(artifacts).sort().join(' ')).toBe(
      'command.json prompt.txt response.txt result.json session-export.json stderr.txt stdout.txt',
    );
  }
});

test("Codex reviews a plan, and a provider's 429 is named", async () => {
  const replies = [verdict('APPROVED')];
  const project = reviewProject(codex, () => replies.shift() ?? { status: 429 });
  expect(await project.review(0, 'plan --agent codex')).toMatchObject({ provider: 'codex', round: 1 });
  expect((await project.review(3, 'plan')).error).toContain('429');
});

test.runIf(findOnPath('tmux'))('on a terminal, plan asks for the answer to each finding', async () => {
  const replies = [verdict('REVISE', { findings: [finding('F1'), finding('F2')] }), verdict('APPROVED')];
  const project = reviewProject(codex, () => replies.shift());
  await project.review(1, 'plan');
  const terminal = openTerminal(codex.home, project.dir, ['sh', '-c', 'lmas review plan; exec cat']);
  for (const [question, answer] of [
    ['Fault F1', 'y'],
    ['What did you change', 'Step 2 is new.'],
    ['Fault F2', 'no'],
    ['Why not', 'It is out of scope.'],
  ]) {
    await terminal.waitFor(question);
    await terminal.submit(answer);
  }
  await terminal.waitFor('APPROVED: ');
  await terminal.kill();
  expect(project.requests[1].text).toMatch(/true,\s+"reason": "Step 2 is new\.".*false,\s+"reason": "It is out of/s);
});
