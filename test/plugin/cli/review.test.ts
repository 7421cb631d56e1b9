import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findOnPath } from '../../../runtime/system/process/exec.ts';
import { commit, write } from '../../runtime/git/project.ts';
import { gitProject, lmas, tempFolder } from '../../support/cli.ts';
import { isAlive, read, untilExists } from '../../support/runs.ts';

/** Has what lmas needs, and no agent. */
const PATH = tempFolder();
for (const name of ['git', 'sleep', 'setsid', 'touch']) symlinkSync(findOnPath(name), join(PATH, name));

const review = (dir, args, env = {}) => lmas(dir, ['review', ...args], { env: { PATH, ...env } });
const json = async (dir, args, env?) => JSON.parse((await review(dir, [...args, '--json'], env)).stdout);

async function authorized(plan, files = {}) {
  const dir = gitProject();
  commit(dir, { 'PLAN.md': plan, ...files });
  await review(dir, ['authorize', '--builder', 'claude', '--unreviewed-spec']);
  return dir;
}

test.concurrent.each([
  ['PLAN.md. Write the plan first', {}, ['plan']],
  ['is over the limit of 2 MB', { 'PLAN.md': 'x'.repeat(2 ** 21 + 1) }, ['plan']],
  ['is not UTF-8', { 'PLAN.md': Buffer.from('Plan', 'utf16le') }, ['plan']],
  ['PLAN.md is not UTF-8', { 'PLAN.md': Buffer.from('grep café menu', 'latin1') }, ['plan']],
  ['`cd app` would not reach the next line', { 'PLAN.md': '```proof\ncd app\nnpm test\n```' }, ['plan']],
  ['There is no `opencode`, `claude` or `codex` on PATH', { 'PLAN.md': 'Plan' }, ['plan']],
  ['There is no `codex` on PATH', { 'PLAN.md': 'Plan' }, ['plan', '--agent', 'codex']],
  [
    'wrong shape: 0.accepted',
    { 'PLAN.md': 'Plan', 'f.json': '\ufeff[{"id": "F1"}]' },
    ['plan', '--feedback', 'f.json'],
  ],
  [
    'not approved: no round has been held. The next step is `lmas review plan`',
    { 'PLAN.md': 'Plan' },
    ['authorize', '--builder', 'claude'],
  ],
  ['never resumes a session', { 'PLAN.md': 'Plan' }, ['inspect', '--resume', 'ses_ofthebuilder']],
])('refused, with nothing written: %s', async (message, files, args) => {
  const dir = gitProject();
  write(dir, files);
  const { exitCode, stderr } = await review(dir, args);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining(message)]);
  expect(readdirSync(dir).sort()).toEqual(['.git', ...Object.keys(files)]);
});

test('a review needs a git repository', async () => {
  expect((await review(tempFolder(), ['plan'])).stderr).toContain('is not in a git repository');
});

test("a proof records each exit code against the tree, and the review's own files are no part of that", async () => {
  const plan = '```proof\necho "token $API_TOKEN"\ntest -e built; true\n```';
  const dir = await authorized(plan, { 'PLAN-REVIEW-LOG.md': 'Notes from before.\n' });
  expect(await json(dir, ['proof'], { API_TOKEN: 'T0ken-of-the-user' })).toMatchObject({
    commands: [{ exit_code: 0 }, { command: 'test -e built; true', exit_code: 1 }],
    passed: false,
    stdout_tail: 'token [redacted]\n',
  });
  expect((await review(dir, ['proof', '--proof', 'true'])).stderr).toContain('cannot replace');

  write(dir, { 'built/a': '' });
  expect((await review(join(dir, 'built'), ['proof'])).stdout).toContain('Next: lmas review inspect');
  write(dir, { 'PLAN.feedback.json': '[]', 'built/a': 'edited' });
  expect((await review(dir, ['inspect'])).stderr).toContain(
    'stale: the code has changed since the proof began (built/a)',
  );
  write(dir, { 'built/a': '' });
  expect((await review(dir, ['accept'])).exitCode).toBe(2);
  expect(await json(dir, ['accept', '--uninspected'])).toMatchObject({ status: 'accepted' });
  expect(read(dir, 'PLAN-REVIEW-LOG.md')).toMatch(/^Notes from before\..*UNREVIEWED.*Exit 1.*Exit 0.*UNINSPECTED/s);
});

test('a proof is never guessed from prose, and its deadline ends all its processes', async () => {
  const dir = await authorized('Run `touch guessed` to prove it.');
  expect((await review(dir, ['proof'])).stderr).toContain('no fenced `proof` block');
  const proof = review(dir, [
    'proof',
    '--proof',
    'setsid sleep 600 & echo $! >.git/pid; wait',
    '--timeout',
    '2s',
    '--json',
  ]);
  expect(JSON.parse((await proof).stdout)).toMatchObject({ passed: false, timed_out: true, exit_code: null });
  expect((await proof).exitCode).toBe(1);
  expect(existsSync(join(dir, '.git/pid')) && isAlive(Number(read(dir, '.git/pid')))).toBe(false);
});

test('a step whose run dies before recording is failed by the next command, and close stops one that runs', async () => {
  const dir = await authorized('```proof\nif [ -e .git/hang ]; then echo $$ >.git/pid; sleep 600; fi\n```');
  const died = await json(dir, ['proof'], { LMAS_CRASH_AT: 'before:step.ended' });
  expect(died).toMatchObject({ status: 'failed', passed: false, error: expect.stringContaining('with no result') });

  write(dir, { '.git/hang': '' });
  const waiting = review(dir, ['proof']);
  await untilExists(dir, '.git/pid');
  expect(await json(dir, ['close'])).toMatchObject({ status: 'abandoned' });
  expect((await waiting).stdout).toContain('its review was closed');
  expect(isAlive(Number(readFileSync(join(dir, '.git/pid'), 'utf8')))).toBe(false);
});

test('a proof gets CI, leaves nothing running, and does not count if it writes a file', async () => {
  const dir = await authorized('```proof\nsetsid sleep 600 & echo $! >.git/pid\necho "$CI" >>coverage.txt\n```');
  const { exitCode, stdout } = await review(dir, ['proof'], { CI: undefined });
  expect([exitCode, stdout]).toEqual([1, expect.stringContaining('DOES NOT COUNT: coverage.txt changed')]);
  expect(read(dir, 'coverage.txt').trim()).toBe('true');
  expect(isAlive(Number(read(dir, '.git/pid')))).toBe(false);
});

test("a build's own checks are put back if a proof dies with the old ones in place, and accept shows the concern", async () => {
  const dir = await authorized('```proof\n. test/check.sh\n```', { 'test/check.sh': 'false\n' });
  write(dir, { 'test/check.sh': 'true\n' });
  expect((await json(dir, ['proof'], { LMAS_CRASH_AT: 'after:swap-checks' })).error).toContain('with no result');
  expect(read(dir, 'test/check.sh').trim()).toBe('true');
  await review(dir, ['proof']);
  expect((await review(dir, ['accept', '--uninspected'])).stdout).toMatch(/Concerns:\n {2}changed-checks: .*check\.sh/);
});

test("a role's process takes none of the user's decisions", async () => {
  const dir = await authorized('Plan');
  const decisions = [['authorize', '--builder', 'codex', '--unreviewed-spec'], ['accept'], ['reopen'], ['close']];
  const refusals = await Promise.all(decisions.map((args) => review(dir, args, { LMAS_ROLE_OF: dir })));
  for (const { exitCode, stderr } of refusals)
    expect([exitCode, stderr]).toEqual([2, expect.stringMatching(/a decision for the user/)]);
});
