import { existsSync, readFileSync } from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { verdict } from '../../../fixtures/model/verdicts.ts';
import { lastStep } from '../../../machines/review/history.ts';
import { headCommit } from '../../../runtime/git/repository.ts';
import { ReviewCommand } from '../../../runtime/reviews/command.ts';
import { authorizeBuild } from '../../../runtime/reviews/decisions.ts';
import { freeze, readPlan } from '../../../runtime/reviews/inputs.ts';
import { promptFilesDir } from '../../../runtime/reviews/store.ts';
import { work } from '../../../runtime/reviews/work.ts';
import { startRun } from '../../../runtime/runs/start.ts';
import { cancelRun } from '../../../runtime/runs/wait.ts';
import { TURN } from '../../machines/review/story.ts';
import { gitProject } from '../../support/cli.ts';
import { commit, write } from '../git/project.ts';

// What a step makes of a turn, whichever agent took it. The real agents are under test/hosts/review/.

function commandWith(plan = 'Plan.') {
  const root = gitProject();
  commit(root, { 'PLAN.md': plan });
  return { root, command: new ReviewCommand(root) };
}

async function begin(command, type) {
  const { root } = command.project;
  const plan = readPlan(`${root}/PLAN.md`);
  freeze(command.open(), 'plan', plan);
  const checkout = { tree: (await command.facts()).tree, head: await headCommit(root) };
  return command.record({ type, run: 'run', plan: plan.hash, timeoutMs: 1, fresh: true, commands: [], ...checkout });
}

async function step(command, type, during) {
  const log = await begin(command, type);
  const takeTurn = async (request) => {
    await during(request);
    return { turn: TURN, text: verdict('APPROVED') };
  };
  await work(log.dir, 'run', { opencode: { takeTurn } });
  return lastStep(log.refresh().state);
}

afterEach(() => vi.useRealTimers());

test.each([
  ['PLAN.md', 'The plan was edited while the round ran.'],
  ['new.txt', 'The code changed while the round ran: new.txt.'],
])('a round during which %s changes approves nothing', async (file, error) => {
  const { root, command } = commandWith();
  const { failure } = await step(command, 'plan.submitted', () => write(root, { [file]: 'Edited.' }));
  expect(failure).toMatchObject({ error, unverified: { verdict: 'APPROVED' } });
});

test("another plan's review, moving on meanwhile, does not fail a round", async () => {
  const { root, command } = commandWith();
  write(root, { 'spec.md': 'Another plan.' });
  const other = new ReviewCommand(root, 'spec.md');
  const round = await step(command, 'plan.submitted', () =>
    other.record({ type: 'review.closed', outcome: 'abandoned' }),
  );
  expect([existsSync(`${root}/spec-REVIEW-LOG.md`), round.result?.response.verdict]).toEqual([true, 'APPROVED']);
});

test('a verdict that comes after its run was told to stop approves nothing', async () => {
  const { root, command } = commandWith();
  const { failure } = await step(command, 'plan.submitted', async () => {
    await cancelRun(
      await startRun({ project: command.project, id: 'run', command: ['sleep', '600'], cwd: root, env: process.env }),
    );
  });
  expect(failure).toMatchObject({ error: 'It was stopped: it was cancelled.', unverified: { verdict: 'APPROVED' } });
});

test('a builder that moves HEAD fails', async () => {
  const { root, command } = commandWith();
  await authorizeBuild(command, { builder: 'opencode', unreviewedSpec: true });
  expect((await step(command, 'build.started', () => commit(root))).failure.error).toContain('HEAD moved');
});

test('a session that was used before does not pass for a fresh one', async () => {
  const { command } = commandWith();
  await step(command, 'plan.submitted', () => {});
  expect((await step(command, 'plan.submitted', () => {})).failure.error).toContain('used before');
});

test('text too long for a prompt is handed over whole, in files that no read tool cuts', async () => {
  const plan = `${'😀'.repeat(30_000)}\n${'\n'.repeat(5000)}${'A line.\n'.repeat(20_000)}The end.`;
  const { command } = commandWith(plan);
  let parts = [];
  await step(command, 'plan.submitted', ({ prompt }) => {
    parts = [...prompt.matchAll(/^- (\/.*)$/gm)].map(([, path]) => readFileSync(path, 'utf8'));
  });
  expect(parts.join('').replaceAll('\n↪', '') === `${plan}\n`).toBe(true);
  const longest = (texts) => Math.max(...texts.map(({ length }) => length));
  expect(longest(parts.map((part) => Buffer.from(part)))).toBeLessThan(50_000);
  expect(longest(parts.map((part) => part.split('\n')))).toBeLessThan(2000);
  expect(longest(parts.flatMap((part) => part.split('\n')))).toBeLessThan(2000);
  expect(existsSync(promptFilesDir(command.log))).toBe(false);
});

test('a step whose caller died before starting its run is failed, and spends no round', async () => {
  const { root, command } = commandWith();
  await begin(command, 'plan.submitted');
  const view = async () => (await new ReviewCommand(root).settle()).view();
  expect((await view()).status).toBe('reviewing');
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000 });
  expect(await view()).toMatchObject({ status: 'drafting', rounds: { used: 0 } });
});

test('of two commands that read the same state, only the first records its step', async () => {
  const { root, command } = commandWith();
  const [beforeOpening, afterOpening] = [new ReviewCommand(root), command.open() && new ReviewCommand(root)];
  await begin(command, 'plan.submitted');
  for (const late of [beforeOpening, afterOpening]) {
    await expect(begin(late, 'plan.submitted')).rejects.toThrow('Another command has just moved this review on');
  }
  expect(new ReviewCommand(root).review.entries).toHaveLength(1);
});
