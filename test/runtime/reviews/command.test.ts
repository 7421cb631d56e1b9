import { cpSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { verdict } from '../../../fixtures/model/verdicts.ts';
import { tempFolder } from '../../support/cli.ts';
import { write } from '../git/project.ts';
import { StandInReview } from './stand-in.ts';

const ROUND = { type: 'plan.submitted', run: 'run', plan: 'plan', timeoutMs: 1, fresh: true };
const ANSWERS = JSON.stringify([{ id: 'F1', accepted: true, reason: 'Done.' }]);

function setFormat(review, format) {
  const { file } = review.command().log;
  writeFileSync(file, readFileSync(file, 'utf8').replace(/"format":\d/, `"format":${format}`));
}

afterEach(() => vi.useRealTimers());

test('a step whose caller died before starting its run is failed, and spends no round', async () => {
  const review = new StandInReview();
  review.command().record(ROUND);
  expect((await review.view()).status).toBe('reviewing');
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000 });
  expect(await review.view()).toMatchObject({ status: 'drafting', rounds: { used: 0 } });
});

test('of two commands that read the same state, only the first records its step', () => {
  const review = new StandInReview();
  const [first, beforeOpening] = [review.command(), review.command()];
  first.open();
  const afterOpening = review.command();
  first.record(ROUND);
  for (const late of [beforeOpening, afterOpening]) {
    expect(() => late.record(ROUND)).toThrow('Another command has just moved this review on');
  }
  expect(review.command().review.entries).toHaveLength(1);
});

test('REVISE leaves blank answers, which must be filled in, and keeps what the file held', async () => {
  const review = new StandInReview(() => verdict('REVISE'), { 'PLAN.feedback.json': 'Mine.' });
  await review.plan();
  const blank = [{ id: 'F1', finding: 'Fault F1', accepted: null, reason: '' }];
  expect(JSON.parse(review.read('PLAN.feedback.json'))).toEqual(blank);
  expect(readFileSync(join(review.command().log.dir, '01-plan/replaced.feedback.json'), 'utf8')).toBe('Mine.');
  expect((await review.view()).next.command).toBe('lmas review plan --feedback PLAN.feedback.json');
  await expect(review.plan()).rejects.toThrow('pass --feedback PLAN.feedback.json');
  await expect(review.plan({ feedback: 'PLAN.feedback.json' })).rejects.toThrow('has no answer to F1');

  write(review.root, { 'PLAN.feedback.json': ANSWERS });
  await review.plan({ feedback: 'PLAN.feedback.json' });
  expect(review.turns[1].prompt).toContain('"reason": "Done."');
  expect(JSON.parse(review.read('PLAN.feedback.json'))).toEqual(blank);
});

test('a next step names its plan wherever another could be meant', async () => {
  const review = new StandInReview(undefined, { 'docs/PLAN.md': 'Another plan.' });
  await review.plan();
  const next = async (options?) => (await review.command(options).view()).next.command.split('NAME')[1];
  expect(await next()).toBe('');
  expect(await next({ cwd: join(review.root, 'docs'), plan: '../PLAN.md' })).toBe(` --plan ${review.root}/PLAN.md`);
  await review.plan({ plan: 'docs/PLAN.md' });
  expect([await next(), await next({ plan: 'docs/PLAN.md' })]).toEqual([' --plan PLAN.md', ' --plan docs/PLAN.md']);
  const command = review.command();
  expect(() => command.refuse({ changed: () => [] }, { what: 'No.', remedy: 'Run `lmas review close`.' })).toThrow(
    '`lmas review close --plan PLAN.md`',
  );
});

test('a review moves with its project, and goes on in a new session there', async () => {
  const review = new StandInReview();
  await review.plan();
  const moved = join(tempFolder(), 'moved');
  renameSync(review.root, moved);
  review.root = moved;
  expect((await review.plan()).number).toBe(2);
  expect(review.turns[1]).toMatchObject({ number: 1, spec: { folder: moved } });
  await review.authorize('claude');
  write(moved, { 'greeting.txt': 'hello' });
  expect((await review.prove()).result.results).toMatchObject([{ exitCode: 0 }]);
});

test('a copied review is refused, not begun again', async () => {
  const review = new StandInReview();
  await review.plan();
  const copy = join(tempFolder(), 'copy');
  cpSync(review.root, copy, { recursive: true });
  review.root = copy;
  await expect(review.plan()).rejects.toThrow('lmas adopt');
  expect(review.turns).toHaveLength(1);
});

test('a review of format 1 is only read by status, and migrated by its next step', async () => {
  const review = new StandInReview();
  review.command().open();
  setFormat(review, 1);
  await review.view();
  expect(review.command().log.format).toBe(1);
  await review.plan();
  expect(review.command().log.format).toBe(2);
});

test('a review of a newer lmas is left alone, and no second one is begun', async () => {
  const review = new StandInReview();
  await review.plan();
  setFormat(review, 9);
  await expect(review.plan()).rejects.toThrow('Upgrade lmas');
});
