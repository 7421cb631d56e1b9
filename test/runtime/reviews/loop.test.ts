import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { result } from '../../../fixtures/model/loop-roles.ts';
import { verdict } from '../../../fixtures/model/verdicts.ts';
import { runningLoop } from '../../../machines/review/history.ts';
import { packagePath } from '../../../runtime/package.ts';
import { acceptDiff, startLoopOn } from '../../../runtime/reviews/decisions.ts';
import { collectLoop, endLoop } from '../../../runtime/reviews/loop.ts';
import { write } from '../git/project.ts';
import { StandInReview } from './stand-in.ts';

const GRAPH = {
  goal: 'Greet people.',
  nodes: [{ id: 'greet', description: 'Write greeting.txt.', gate: { command: 'test -s greeting.txt' } }],
};

async function withGraph() {
  const review = new StandInReview(
    ({ prompt }) => (prompt.includes('OPENCLAUDE_RESULT') ? verdict('APPROVED') : result(GRAPH)),
    { 'README.md': 'Greetings.\n' },
  );
  await review.plan();
  await review.authorize('loop');
  const { graph } = (await review.graph()).result;
  const goAhead = () => startLoopOn(review.command(), graph, undefined);
  return { review, goAhead, loopId: () => runningLoop(review.command().review)?.start.loop };
}

test('each edit voids exactly what depends on it, until it is undone', async () => {
  const { review, goAhead, loopId } = await withGraph();
  const accept = () => acceptDiff(review.command(), {});
  async function expectVoided(file, links, step, refusal) {
    const original = review.read(file);
    write(review.root, { [file]: `${original}# edited\n` });
    const stale = (await review.view()).chain.filter(({ status }) => status === 'stale');
    expect(stale.map(({ name }) => name).join(' ')).toBe(links);
    await expect(step()).rejects.toThrow(refusal);
    write(review.root, { [file]: original });
  }

  await expectVoided('PLAN.md', 'plan authorization', () => review.authorize('codex', false), 'the plan has changed');
  await expectVoided('PLAN.md', 'plan authorization', goAhead, 'The plan link is stale');
  await expectVoided('README.md', '', goAhead, 'needs a clean checkout');
  await goAhead();
  write(review.root, { 'greeting.txt': 'hello\n' });
  const nodes = [{ id: 'greet', status: 'DONE', attempts: 1 }];
  await endLoop(review.command().open(), loopId(), { status: 'completed', builders: ['opencode', 'claude'], nodes });
  await review.prove();
  expect((await review.inspect()).start.inspector).toBe('codex');

  await expectVoided('PLAN.md', 'plan authorization graph gates proof inspection', accept, 'The plan link is stale');
  await expectVoided('PLAN.graph.yaml', 'graph gates proof inspection', accept, 'The graph link is stale');
  await expectVoided('greeting.txt', 'proof inspection', accept, '(greeting.txt)');
  await accept();
  expect((await review.view()).status).toBe('accepted');
});

test('a loop that a newer lmas has taken over is not recorded as ended', async () => {
  const { review, goAhead, loopId } = await withGraph();
  await goAhead();
  const dir = join(review.root, '.lmas/loops', loopId());
  const ended = readFileSync(packagePath('fixtures/logs/loop-incomplete/events.jsonl'), 'utf8');
  mkdirSync(dir, { recursive: true });
  const [first, second] = ended.split('\n');
  const futures = [
    ended.replace('"format":1', '"format":9'),
    `${first}\n${second.replace('"type"', '"needs":9,"type"')}\n`,
  ];
  for (const log of futures) {
    writeFileSync(join(dir, 'events.jsonl'), log);
    await collectLoop(review.command().open());
    expect(loopId()).toBeDefined();
  }
  writeFileSync(join(dir, 'events.jsonl'), ended);
  await collectLoop(review.command().open());
  expect(review.command().review.entries.at(-1).result).toMatchObject({ status: 'incomplete', builders: ['opencode'] });
});
