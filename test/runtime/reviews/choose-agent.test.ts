import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { verdict } from '../../../fixtures/model/verdicts.ts';
import { closeReview } from '../../../runtime/reviews/settle.ts';
import { commit, write } from '../git/project.ts';
import { driverIn, reaches } from '../loops/stand-in.ts';
import { StandInReview } from './stand-in.ts';

function reviewWith(...installed) {
  const review = new StandInReview(({ spec }) => {
    if (spec.access === 'read') return verdict('APPROVED');
    write(review.root, { 'greeting.txt': 'hello\n' });
    return 'Built.';
  });
  review.installed = installed;
  return review;
}

test('the reviewer is the first agent that is installed, and later rounds keep the agent and its model', async () => {
  const review = reviewWith('claude', 'codex');
  await expect(review.plan({ agent: 'opencode' })).rejects.toThrow('There is no `opencode` on PATH');
  expect((await review.plan({ model: 'opus' })).start.agent).toBe('claude');
  await expect(review.plan({ agent: 'codex' })).rejects.toThrow('The session began with claude, not codex');
  await review.plan({ agent: 'codex', fresh: true });
  const { start } = await review.plan();
  expect([start.agent, start.model, start.resume.id]).toEqual(['codex', undefined, 'codex-2']);
});

test('whoever built never inspects, and edits on top of a build get an inspector of their own', async () => {
  const review = reviewWith('claude', 'codex');
  await review.authorize('codex');
  await expect(review.build({ agent: 'claude' })).rejects.toThrow('authorized a build by codex, not claude');
  await review.build();
  write(review.root, { 'by-hand.txt': 'Edited.\n' });
  await review.prove();
  await expect(review.inspect({ agent: 'codex' })).rejects.toThrow('Codex wrote this code');
  await review.inspect();
  await review.inspect();
  expect(review.turns.slice(1).map(({ agent, prompt }) => [agent, ...prompt.match(/^added ".*"$/gm)])).toEqual([
    ['claude', 'added "by-hand.txt"', 'added "greeting.txt"'],
    ['codex', 'added "by-hand.txt"'],
  ]);
  expect((await review.view()).next.command).toBe('lmas review accept');
});

test('Claude Code builds only when asked to, and with no second agent nobody inspects', async () => {
  const review = reviewWith('claude');
  await review.authorize('claude');
  await expect(review.build()).rejects.toThrow('nothing to delegate');
  await review.build({ agent: 'claude' });
  await review.prove();
  await expect(review.inspect()).rejects.toThrow(/Claude Code wrote this code.*accept --uninspected/s);
});

test('the builder of a closed review does not inspect its code in the next one', async () => {
  const review = reviewWith('claude', 'codex', 'opencode');
  await review.authorize('codex');
  await review.build();
  await closeReview(review.command().open());
  await review.authorize('claude');
  await review.prove();
  await expect(review.inspect({ agent: 'codex' })).rejects.toThrow('and Codex wrote this code');
  expect((await review.inspect()).start.inspector).toBe('opencode');
});

test.each([
  ['greeting.txt', 'codex'],
  ['thrown-away.txt', 'opencode'],
])('after a loop of OpenCode that the user started has written %s, %s inspects', async (file, inspector) => {
  const review = reviewWith('opencode', 'codex');
  const graph = { deep_review: false, graph: { nodes: { a: { description: 'Greet.', gate: { command: 'true' } } } } };
  commit(review.root, { 'graph.yaml': JSON.stringify(graph) });
  const loop = await driverIn(review.root, () => write(review.root, { [file]: 'hello\n' })).start();
  await reaches(loop, { status: 'completed' });
  rmSync(join(review.root, file));
  write(review.root, { 'greeting.txt': 'hello\n' });
  await review.authorize('claude');
  await review.prove();
  expect((await review.inspect()).start.inspector).toBe(inspector);
});
