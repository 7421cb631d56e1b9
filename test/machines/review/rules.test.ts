import { expect, test } from 'vitest';
import { approval, owedInspection } from '../../../machines/review/chain.ts';
import { planRounds } from '../../../machines/review/limits.ts';
import * as rules from '../../../machines/review/rules.ts';
import { Story } from './story.ts';

const answer = (...ids) => ids.map((id) => ({ id, accepted: true, reason: 'Done.' }));
const whyNotPlan = ({ review, facts }, asked = {}) => rules.whyNotPlan(review, facts, { fresh: false, ...asked })?.what;
const whyNotInspect = ({ review, facts }, answers?) =>
  rules.whyNotInspect(review, facts, owedInspection(review, facts), answers)?.what;
const approved = () => new Story().plan('APPROVED');

test('a reviewer that cannot run approves nothing, rejects nothing and spends no round', () => {
  const story = approved().plan('fails');
  expect(approval(story.review, 'plan').detail).toBe('the latest round gave no valid verdict');
  expect([story.state, story.next, planRounds(story.review).used]).toEqual(['drafting', 'plan', 1]);
});

test('three failures in a row block the review until the user reopens it', () => {
  const story = new Story().plan('fails').plan('fails').plan('REVISE').plan('fails').plan('fails');
  expect(story.next).toBe('plan --feedback FILE');
  expect([story.plan('fails').state, story.next]).toEqual(['blocked', 'reopen']);
  expect(story.accepts({ type: 'plan.submitted' })).toBe(false);
  expect(story.add({ type: 'review.reopened', grants: 'retry' }).plan('fails').next).toBe('plan --feedback FILE');
});

test('a sixth round is refused with the open findings, fresh or not, until the user grants one', () => {
  const story = new Story()
    .plan('REVISE')
    .plan('BLOCKED')
    .plan('REVISE', { fresh: true })
    .plan('REVISE')
    .plan('REVISE');
  const asked = { answers: answer('F1', 'F2'), fresh: true };
  expect(whyNotPlan(story, asked)).toBe(
    'All 5 plan rounds are used. Open findings: F1 (high) Fault F1; F2 (high) Fault F2.',
  );
  expect(story.next).toBe('reopen');
  expect(whyNotPlan(story.add({ type: 'review.reopened', grants: 'plan round' }), asked)).toBeUndefined();
  expect(whyNotPlan(story.plan('REVISE'), asked)).toContain('All 6');
});

test('after REVISE, the next round needs an answer to each finding and to no other', () => {
  const story = new Story().plan('REVISE');
  expect(whyNotPlan(story, { fresh: true })).toContain('The last round said REVISE');
  expect(whyNotPlan(story, { answers: answer('F1') })).toContain('does not answer F2');
  expect(whyNotPlan(story, { answers: answer('F1', 'F2', 'F3') })).toContain('F3, which the last round did not report');
  expect(whyNotPlan(story, { answers: answer('F2', 'F1') })).toBeUndefined();
});

test('feedback left over from the round before does not answer new findings with the same ids', () => {
  const answers = answer('F1', 'F2');
  const story = new Story().plan('REVISE').plan('REVISE', { answers });
  expect(whyNotPlan(story, { answers })).toContain('was given this same feedback');
  expect(whyNotPlan(story, { answers: answers.map((old) => ({ ...old, reason: 'Done anew.' })) })).toBeUndefined();
  expect(whyNotPlan(story.plan('APPROVED'), { answers })).toBe('There are no findings to answer.');
});

test("the second inspector's findings can be answered when the first one's turn comes again", () => {
  const story = approved().authorize('opencode').build('built').edit({ tree: 'edited' }).prove();
  story.inspect('claude', 'APPROVED').inspect('opencode', 'REVISE', true).edit({ tree: 'mended' }).prove();
  expect(whyNotInspect(story, answer('F1', 'F2'))).toBeUndefined();
});

test('an empty diff is not inspected', () => {
  expect(whyNotInspect(approved().authorize('claude').prove())).toContain('no diff to inspect');
});

test('a build under way is not undone by a round on the same plan, unless a fresh one is asked for', () => {
  const story = approved().authorize('claude');
  expect(whyNotPlan(story)).toContain("would withdraw the user's authorization");
  expect([whyNotPlan(story, { fresh: true }), whyNotPlan(story.edit({ plan: 'edited' }))]).toEqual([
    undefined,
    undefined,
  ]);
});

test('a session is resumed only with its own agent, model and variant', () => {
  const story = new Story().plan('BLOCKED', { model: 'a/b', variant: 'high' });
  expect(whyNotPlan(story, { model: 'a/c', variant: 'high' })).toBe('The session began with a/b, not a/c.');
  expect(whyNotPlan(story, { model: 'a/b', variant: 'low' })).toBe('The session began with high, not low.');
  expect(whyNotPlan(story, { agent: 'codex' })).toBe('The session began with opencode, not codex.');
  expect(whyNotPlan(story, { model: 'a/c', fresh: true })).toBeUndefined();
});

test.each([
  ['no round', new Story()],
  ['REVISE', new Story().plan('REVISE')],
  ['BLOCKED', new Story().plan('BLOCKED')],
  ['an edit', approved().edit({ plan: 'edited' })],
  ['a later REVISE', approved().plan('REVISE')],
])('after %s, a build is authorized only as unreviewed', (_, { review, facts }) => {
  expect(rules.whyNotAuthorize(review, facts, { builder: 'claude', unreviewed: false })?.what).toContain(
    'not approved',
  );
  expect(rules.whyNotAuthorize(review, facts, { builder: 'claude', unreviewed: true })).toBeUndefined();
});

test('the machine refuses steps out of order, and the result of another run', () => {
  expect(new Story().accepts({ type: 'build.authorized', builder: 'claude', unreviewed: false })).toBe(false);
  expect(approved().accepts({ type: 'build.started' })).toBe(false);
  expect(approved().accepts({ type: 'diff.accepted', inspected: true })).toBe(false);
  expect(approved().start('plan.submitted').accepts({ type: 'step.failed', run: '1', error: '' })).toBe(false);
  const closed = approved().add({ type: 'review.closed', outcome: 'plan only' });
  expect([closed.state, closed.accepts({ type: 'review.closed', outcome: 'abandoned' })]).toEqual(['plan only', false]);
});

test('a delegated build starts from a clean checkout, and goes on only from what it left', () => {
  const story = approved().authorize('opencode');
  const dirty = { head: 'head', uncommitted: ['notes.txt'] };
  const whyNot = (git) =>
    rules.whyNotDelegate(story.review, story.facts, git) ?? rules.whyNotBuild(story.review, story.facts, {});
  expect(whyNot(dirty)?.what).toContain('needs a clean checkout, and this one has changes: notes.txt');
  story.build('built').prove(1, 'with what the proof wrote');
  expect(whyNot(dirty)).toBeUndefined();
  expect(whyNot({ ...dirty, head: 'moved' })?.what).toContain('HEAD has moved');
  story.edit({ tree: 'edited' });
  expect(whyNot(dirty)?.what).toContain('changed since the builder left it');
});

test('a builder gets two fix rounds', () => {
  const story = approved().authorize('opencode').build('1').prove(1).build('2').prove(1);
  expect([story.state, story.next]).toEqual(['fixing', 'build']);
  story.build('3').prove().inspect('claude', 'REVISE');
  expect(rules.whyNotBuild(story.review, story.facts, {})?.what).toContain(
    'All 2 fix rounds are used. Open findings: F1',
  );
  expect(story.next).toBe('reopen');
});

test.each([
  [{ error: 'Its run ended as lost.' }, 'building', 'proof'],
  [{ error: 'It timed out.', timedOut: true }, 'fixing', 'build'],
])('only a proof that has run its course calls for a fix round: %o', (failure, state, next) => {
  const story = approved().authorize('opencode').build('built').start('proof.started');
  story.add({ type: 'step.failed', ...failure });
  expect([story.state, story.next]).toEqual([state, next]);
});

test('a fix round that leaves the tree as it was is checked, not held again', () => {
  const story = approved().authorize('opencode').build('built').prove(1).build('built');
  expect(story.next).toBe('proof');
  expect(story.prove().inspect('claude', 'REVISE').build('built').next).toBe('inspect --feedback FILE');
});

test('there are three inspections, and rejected code is not shown again unanswered', () => {
  const story = approved().authorize('claude').edit({ tree: '1' }).prove().inspect('opencode', 'REVISE');
  const whyNot = (answers?) => whyNotInspect(story, answers);
  expect(whyNot()).toContain('has not changed since its inspection said REVISE');
  expect(whyNot(answer('F1', 'F2'))).toBeUndefined();
  story.inspect('opencode', 'fails').inspect('codex', 'REVISE').inspect('opencode', 'APPROVED');
  story.edit({ tree: '2' }).prove();
  expect([whyNot(), story.next]).toEqual(['All 3 inspections are used. Uninspected edits: 1>2.', 'reopen']);
});
