import { existsSync, readFileSync } from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { verdict } from '../../../fixtures/model/verdicts.ts';
import { lastStep } from '../../../machines/review/ledger.ts';
import { headCommit } from '../../../runtime/git/repository.ts';
import { authorizeBuild } from '../../../runtime/reviews/decisions.ts';
import { Desk } from '../../../runtime/reviews/desk.ts';
import { freeze, readPlan } from '../../../runtime/reviews/inputs.ts';
import { handoutDir } from '../../../runtime/reviews/shelf.ts';
import { work } from '../../../runtime/reviews/work.ts';
import { startRun } from '../../../runtime/runs/start.ts';
import { cancelRun } from '../../../runtime/runs/wait.ts';
import { TURN } from '../../machines/review/story.ts';
import { gitProject } from '../../support/cli.ts';
import { commit, write } from '../git/project.ts';

// What a step makes of a turn, whichever agent took it. The real agents are under test/hosts/review/.

function deskWith(plan = 'Plan.') {
  const root = gitProject();
  commit(root, { 'PLAN.md': plan });
  return { root, desk: new Desk(root) };
}

async function begin(desk, type) {
  const { root } = desk.project;
  const plan = readPlan(`${root}/PLAN.md`);
  freeze(desk.open(), 'plan', plan);
  const checkout = { tree: (await desk.facts()).tree, head: await headCommit(root) };
  return desk.record({ type, run: 'run', plan: plan.hash, timeoutMs: 1, fresh: true, commands: [], ...checkout });
}

async function step(desk, type, during) {
  const log = await begin(desk, type);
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
  const { root, desk } = deskWith();
  const { failure } = await step(desk, 'plan.submitted', () => write(root, { [file]: 'Edited.' }));
  expect(failure).toMatchObject({ error, unverified: { verdict: 'APPROVED' } });
});

test("another plan's review, moving on meanwhile, does not fail a round", async () => {
  const { root, desk } = deskWith();
  write(root, { 'spec.md': 'Another plan.' });
  const other = new Desk(root, 'spec.md');
  const round = await step(desk, 'plan.submitted', () => other.record({ type: 'review.closed', outcome: 'abandoned' }));
  expect([existsSync(`${root}/spec-REVIEW-LOG.md`), round.result?.response.verdict]).toEqual([true, 'APPROVED']);
});

test('a verdict that comes after its run was told to stop approves nothing', async () => {
  const { root, desk } = deskWith();
  const { failure } = await step(desk, 'plan.submitted', async () => {
    await cancelRun(
      await startRun({ project: desk.project, id: 'run', command: ['sleep', '600'], cwd: root, env: process.env }),
    );
  });
  expect(failure).toMatchObject({ error: 'It was stopped: it was cancelled.', unverified: { verdict: 'APPROVED' } });
});

test('a builder that moves HEAD fails', async () => {
  const { root, desk } = deskWith();
  await authorizeBuild(desk, { builder: 'opencode', unreviewedSpec: true });
  expect((await step(desk, 'build.started', () => commit(root))).failure.error).toContain('HEAD moved');
});

test('a session that was used before does not pass for a fresh one', async () => {
  const { desk } = deskWith();
  await step(desk, 'plan.submitted', () => {});
  expect((await step(desk, 'plan.submitted', () => {})).failure.error).toContain('used before');
});

test('text too long for a prompt is handed over whole, in files that no read tool cuts', async () => {
  const plan = `${'😀'.repeat(30_000)}\n${'\n'.repeat(5000)}${'A line.\n'.repeat(20_000)}The end.`;
  const { desk } = deskWith(plan);
  let parts = [];
  await step(desk, 'plan.submitted', ({ prompt }) => {
    parts = [...prompt.matchAll(/^- (\/.*)$/gm)].map(([, path]) => readFileSync(path, 'utf8'));
  });
  expect(parts.join('').replaceAll('\n↪', '') === `${plan}\n`).toBe(true);
  const longest = (texts) => Math.max(...texts.map(({ length }) => length));
  expect(longest(parts.map((part) => Buffer.from(part)))).toBeLessThan(50_000);
  expect(longest(parts.map((part) => part.split('\n')))).toBeLessThan(2000);
  expect(longest(parts.flatMap((part) => part.split('\n')))).toBeLessThan(2000);
  expect(existsSync(handoutDir(desk.log))).toBe(false);
});

test('a step whose caller died before starting its run is failed, and spends no round', async () => {
  const { root, desk } = deskWith();
  await begin(desk, 'plan.submitted');
  const view = async () => (await new Desk(root).settle()).view();
  expect((await view()).status).toBe('reviewing');
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000 });
  expect(await view()).toMatchObject({ status: 'drafting', rounds: { used: 0 } });
});

test('of two commands that read the same state, only the first records its step', async () => {
  const { root, desk } = deskWith();
  const [beforeOpening, afterOpening] = [new Desk(root), desk.open() && new Desk(root)];
  await begin(desk, 'plan.submitted');
  for (const late of [beforeOpening, afterOpening]) {
    await expect(begin(late, 'plan.submitted')).rejects.toThrow('Another command has just moved this review on');
  }
  expect(new Desk(root).review.entries).toHaveLength(1);
});
