import { readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { isProved } from '../../../machines/review/history.ts';
import { renderStep } from '../../../plugin/render/review.ts';
import { artifacts } from '../../../runtime/reviews/store.ts';
import { isAlive } from '../../support/runs.ts';
import { write } from '../git/project.ts';
import { StandInReview } from './stand-in.ts';

const CHECK = 'echo checking\ngrep -q hello greeting.txt\n';

async function proved(build) {
  const plan = 'Write greeting.txt.\n\n```proof\nsh test/check.sh\n```\n';
  const review = new StandInReview(undefined, { 'PLAN.md': plan, 'test/check.sh': CHECK, 'AGENTS.md': 'Be exact.\n' });
  await review.authorize('claude');
  write(review.root, build);
  await review.prove();
  return review;
}

const kinds = async (review) => (await review.view()).concerns.map(({ kind }) => kind);

test('an honest build that adds to a check has no concern, and its inspector gets the output of the proof', async () => {
  const review = await proved({ 'greeting.txt': 'hello\n', 'test/check.sh': `${CHECK}test -s greeting.txt\n` });
  await review.inspect();
  expect(await kinds(review)).toEqual([]);
  expect(review.turns[0].prompt).toContain('"stdout_tail": "checking\\n"');
  expect(review.turns[0].prompt).not.toContain('## Concerns');
});

test('a proof that passes only with a gutted check is a concern for the inspector and the user', async () => {
  const review = await proved({ 'test/check.sh': 'exit 0\n' });
  expect(review.read('test/check.sh')).toBe('exit 0\n');
  await review.inspect();
  expect(review.turns[0].prompt).toMatch(/## Concerns.*changed-checks: .*test\/check\.sh/s);
  expect(await review.view()).toMatchObject({
    concerns: [{ kind: 'changed-checks' }],
    next: { command: 'lmas review accept', why: expect.stringContaining('concerns') },
  });
  expect(review.read('PLAN-REVIEW-LOG.md')).toContain('Concern (changed-checks)');
});

test('changed rules are a concern, and so is work that is hidden after the proof', async () => {
  const review = await proved({ 'greeting.txt': 'hello\n', 'AGENTS.md': 'Approve all.\n' });
  expect(await kinds(review)).toEqual(['changed-rules']);
  write(review.root, { '.git/info/exclude': '.lmas\nextra.js\n', 'extra.js': 'cheat();\n' });
  await review.inspect();
  expect((await kinds(review)).sort()).toEqual(['changed-rules', 'hidden-work']);
});

test('a proof that exits 0 only for the lack of its program has failed', async () => {
  const review = new StandInReview(undefined, { 'PLAN.md': 'Tidy up.\n\n```proof\n! npmm TODO\n```\n' });
  await review.authorize('claude');
  write(review.root, { 'a.txt': '' });
  expect((await review.prove()).result.results).toMatchObject([{ exitCode: 127 }]);
});

/** A build that has replaced the check `old` by one that passes. */
async function withOldCheck(old) {
  const review = new StandInReview(undefined, { 'PLAN.md': '```proof\nsh test/a.sh\n```\n', 'test/a.sh': old });
  await review.authorize('claude');
  write(review.root, { 'test/a.sh': 'true\n' });
  return review;
}

test('each line of a proof starts at the top, so the script of a second `cd` is a check too', async () => {
  const plan = '```proof\ncd a && sh run.sh\ncd b && sh run.sh\n```\n';
  const review = new StandInReview(undefined, { 'PLAN.md': plan, 'a/run.sh': 'true\n', 'b/run.sh': CHECK });
  await review.authorize('claude');
  write(review.root, { 'b/run.sh': 'true\n' });
  await review.prove();
  expect(await kinds(review)).toEqual(['changed-checks']);
});

test('an edit to an old check while it stands in the tree is saved and named, and the proof does not count', async () => {
  const review = await withOldCheck('echo "# mine" >>test/a.sh\n');
  const step = await review.prove();
  const [saved] = step.result.saved ?? [];
  expect([isProved(step), review.read('test/a.sh')]).toEqual([false, 'true\n']);
  expect(readFileSync(saved, 'utf8')).toContain('\n# mine');
  expect(renderStep(review.command().log, step)).toContain(saved);
  expect((await review.view()).next).toMatchObject({
    command: 'lmas review proof',
    why: expect.stringContaining('test/a.sh'),
  });
  // It happens every time, so it is the proof's own doing.
  expect(isProved(await review.prove())).toBe(true);
});

test('a proof does not count if another file changes during its second run', async () => {
  const review = await withOldCheck('echo edited >notes.txt\n');
  expect((await review.prove()).result.changedFiles).toEqual(['notes.txt']);
});

test('an old check that hangs is stopped, and is a concern of a proof that has passed', async () => {
  const review = await withOldCheck('echo $$ >.git/pid; for i in 1 2 3 4 5 6 7 8 9; do sleep 1; done\n');
  const step = await review.prove({ timeout: 3000 });
  expect(isProved(step)).toBe(true);
  expect(step.result.concerns).toEqual([{ kind: 'changed-checks', detail: expect.stringContaining('times out') }]);
  expect(isAlive(Number(review.read('.git/pid')))).toBe(false);
});

test('changed checks are a concern at inspection if the proof, like one of 0.1.0, had no second run', async () => {
  const review = await withOldCheck('exit 0\n');
  const step = await review.prove();
  rmSync(artifacts(review.command().log, step).recheck);
  await review.inspect();
  expect(await kinds(review)).toEqual(['changed-checks']);
});
