import { existsSync, readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { verdict } from '../../../fixtures/model/verdicts.ts';
import { runningStep } from '../../../machines/review/history.ts';
import { promptFilesDir } from '../../../runtime/reviews/store.ts';
import { startRun } from '../../../runtime/runs/start.ts';
import { cancelRun } from '../../../runtime/runs/wait.ts';
import { commit, write } from '../git/project.ts';
import { StandInReview } from './stand-in.ts';

// What a step makes of its turns, whichever agent took them. The real agents are under test/hosts/review/.

const inTurn = (...answers) => new StandInReview(() => answers.shift());
const places = ({ turns }) => turns.map(({ session, number }) => `${session}.${number}`);

test.each([
  ['PLAN.md', 'The plan was edited while the round ran.'],
  ['new.txt', 'The code changed while the round ran: new.txt.'],
])('a round during which %s changes approves nothing', async (file, error) => {
  const review = new StandInReview(() => {
    write(review.root, { [file]: 'Edited.' });
    return verdict('APPROVED');
  });
  expect((await review.plan()).failure).toMatchObject({ error, unverified: { verdict: 'APPROVED' } });
});

test("another plan's review, moving on meanwhile, does not fail a round", async () => {
  const review = new StandInReview(
    async ({ prompt }) => {
      if (prompt.includes('Another plan.')) return verdict('REVISE');
      await review.plan({ plan: 'spec.md' });
      return verdict('APPROVED');
    },
    { 'spec.md': 'Another plan.' },
  );
  expect((await review.plan()).result?.response.verdict).toBe('APPROVED');
  expect(review.read('spec-REVIEW-LOG.md') + review.read('spec.feedback.json')).toMatch(/REVISE.*"F1"/s);
});

test('a review that is at REVISE with no feedback file, as 0.1.0 left it, gets the skeleton and keeps the answers', async () => {
  const review = inTurn(verdict('REVISE'));
  await review.plan();
  rmSync(`${review.root}/PLAN.feedback.json`);
  await review.view();
  expect(JSON.parse(review.read('PLAN.feedback.json'))).toMatchObject([{ id: 'F1', accepted: null }]);
  write(review.root, { 'PLAN.feedback.json': 'mine' });
  await review.view();
  expect(review.read('PLAN.feedback.json')).toBe('mine');
});

test('a verdict that comes after its run was told to stop approves nothing', async () => {
  const review = new StandInReview(async () => {
    const { project, review: state } = review.command();
    const id = runningStep(state).start.run;
    await cancelRun(await startRun({ project, id, command: ['sleep', '600'], cwd: project.root, env: process.env }));
    return verdict('APPROVED');
  });
  expect((await review.plan()).failure).toMatchObject({
    error: 'It was stopped: it was cancelled.',
    unverified: { verdict: 'APPROVED' },
  });
});

test('a malformed verdict is asked for again, then in a fresh session, which later rounds resume', async () => {
  const review = inTurn('Looks good.', '', verdict('APPROVED').slice(0, -30), verdict('APPROVED'), verdict('APPROVED'));
  expect((await review.plan()).result.turn).toMatchObject({ tokens: 40, models: ['opencode/main'] });
  expect(review.turns[1].prompt).toContain('has no <OPENCLAUDE_RESULT> block');
  expect((await review.plan()).result.turn.tokens).toBe(10);
  expect(places(review)).toEqual(['opencode-1.1', 'opencode-1.2', 'opencode-3.1', 'opencode-3.2', 'opencode-3.3']);
});

test('a reviewer that never gives a verdict spends no round, and no earlier verdict stands in', async () => {
  const cutOff = { is: 'answered', texts: [verdict('APPROVED')], isCutOff: true };
  const review = inTurn(verdict('APPROVED'), '', '', cutOff, cutOff);
  await review.plan();
  expect((await review.plan()).failure.error).toMatch(/no valid verdict in two sessions.*cut off/);
  expect(await review.view()).toMatchObject({ status: 'drafting', rounds: { used: 1 } });
});

test('a round goes on after the turn of a failed one, and leaves a session that has outgrown its model', async () => {
  const failure = (cause) => ({ is: 'failed', cause, message: 'Too much.' });
  const review = inTurn(verdict('APPROVED'), failure('outage'), failure('overflow'), verdict('APPROVED'));
  await review.plan();
  expect((await review.plan()).failure.error).toBe('The agent gave no answer: Too much.');
  expect((await review.plan()).result.response.verdict).toBe('APPROVED');
  expect(places(review)).toEqual(['opencode-1.1', 'opencode-1.2', 'opencode-1.3', 'opencode-4.1']);
});

test('a lost session is not made anew unless --fresh asks for it', async () => {
  const review = new StandInReview();
  await review.plan();
  review.forgetSessions();
  expect((await review.plan()).failure.error).toMatch(/opencode-1 is gone.*--fresh/);
  expect(review.turns).toHaveLength(1);
  expect((await review.plan({ fresh: true })).result.turn.session.id).toBe('opencode-2');
});

test('a session that was used before does not pass for a fresh one', async () => {
  const review = new StandInReview();
  await review.plan();
  review.turns.length = 0;
  expect((await review.plan({ fresh: true })).failure.error).toContain('used before');
});

test("a round that times out on a 429 names the provider's error", async () => {
  const review = inTurn({ is: 'retrying', message: '429: rate limited' });
  expect((await review.plan({ timeout: 1 })).failure).toMatchObject({
    error: expect.stringMatching(/^It timed out after .* The provider's last error: 429: rate limited$/),
    timedOut: true,
  });
  expect(review.aborted).toEqual(['opencode-1']);
});

test.each([
  [{ repeatedFailures: 10, doing: 'read missing.txt' }, 'a failing call 10 times (read missing.txt)'],
  [{ emptySteps: 5 }, 'nothing in 5 requests in a row'],
])('a turn that gets nowhere is stopped: %j', async (progress, why) => {
  const review = inTurn({ is: 'working', ...progress });
  expect((await review.plan()).failure.error).toContain(why);
  expect(review.aborted).toEqual(['opencode-1']);
});

test('an interrupt stops the turn', async () => {
  const review = inTurn(() => {
    review.stop.abort();
    return { is: 'working' };
  });
  expect((await review.plan()).failure.turn.session.id).toBe('opencode-1');
  expect(review.aborted).toEqual(['opencode-1']);
});

test('a builder is confined, is refused what it asks for, and leaves nothing running', async () => {
  const review = inTurn(() => (review.replies.length > 0 ? 'Built.' : { is: 'asking', request: { id: '1' } }));
  await review.authorize('codex');
  expect((await review.build()).result.report).toBe('Built.');
  expect(review.turns).toMatchObject([{ agent: 'codex', spec: { access: 'write', isConfined: true } }]);
  expect([review.replies, review.aborted]).toMatchObject([[{ decision: 'reject' }], ['codex-1']]);
});

test('a builder that moves HEAD fails', async () => {
  const review = new StandInReview(() => {
    commit(review.root);
    return 'Built.';
  });
  await review.authorize('opencode');
  expect((await review.build()).failure.error).toContain('HEAD moved');
});

test('text too long for a prompt is handed over whole, in files that no read tool cuts', async () => {
  const plan = `${'😀'.repeat(30_000)}\n${'\n'.repeat(5000)}${'A line.\n'.repeat(20_000)}The end.`;
  let parts = [];
  const script = ({ prompt }) => {
    parts = [...prompt.matchAll(/^- (\/.*)$/gm)].map(([, path]) => readFileSync(path, 'utf8'));
    return verdict('APPROVED');
  };
  const review = new StandInReview(script, { 'PLAN.md': plan });
  await review.plan();
  expect(parts.join('').replaceAll('\n↪', '') === `${plan}\n`).toBe(true);
  const longest = (texts) => Math.max(...texts.map(({ length }) => length));
  expect(longest(parts.map((part) => Buffer.from(part)))).toBeLessThan(50_000);
  expect(longest(parts.map((part) => part.split('\n')))).toBeLessThan(2000);
  expect(longest(parts.flatMap((part) => part.split('\n')))).toBeLessThan(2000);
  expect(review.turns[0].spec.alsoRead).toBe(promptFilesDir(review.command().open()));
  expect(existsSync(review.turns[0].spec.alsoRead)).toBe(false);
});
