import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { result } from '../../../fixtures/model/loop-roles.ts';
import { verdict } from '../../../fixtures/model/verdicts.ts';
import { runningLoop } from '../../../machines/review/history.ts';
import { takeUpGraph } from '../../../plugin/commands/loop-start.ts';
import { retryNode } from '../../../runtime/loops/requests.ts';
import { packagePath } from '../../../runtime/package.ts';
import { acceptDiff, startLoopOn } from '../../../runtime/reviews/decisions.ts';
import { amendLoopOn, endLoop, followLoop } from '../../../runtime/reviews/follow-loop.ts';
import { loopToAmend } from '../../../runtime/reviews/loop.ts';
import { lmas } from '../../support/cli.ts';
import { write } from '../git/project.ts';
import { driverIn, reaches } from '../loops/stand-in.ts';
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
    await followLoop(review.command().open());
    expect(loopId()).toBeDefined();
  }
  writeFileSync(join(dir, 'events.jsonl'), ended);
  await followLoop(review.command().open());
  expect(review.command().review.entries.at(-1).result).toMatchObject({ status: 'incomplete', builders: ['opencode'] });
});

/** A review whose loop has ended, and in which `b` has the gate `gate`. */
async function looped(gate) {
  const { review } = await withGraph();
  const draw = (command) => {
    const nodes = {
      a: { description: 'Write a.txt.', gate: { command: 'test -s a.txt' } },
      b: { description: 'Write b.txt.', gate: { command } },
    };
    write(review.root, { 'PLAN.graph.yaml': JSON.stringify({ max_retries: 0, deep_review: false, graph: { nodes } }) });
    return review.command().ports.files.hash(join(review.root, 'PLAN.graph.yaml'));
  };
  await startLoopOn(review.command(), draw(gate), undefined);
  const unwritten = ['a.txt', 'b.txt', 'AGENTS.md'];
  const driver = driverIn(review.root, (prompt) => {
    if (prompt.includes(`Write ${unwritten[0]}`)) write(review.root, { [unwritten.shift()]: 'Done.\n' });
  });
  const id = runningLoop(review.command().review).start.loop;
  const loop = await driver.start(review.root, { file: 'PLAN.graph.yaml', id });
  await reaches(loop, { status: expect.stringMatching(/complete/) });
  const links = async () => {
    const { chain } = JSON.parse((await lmas(review.root, ['review', 'status', '--json'])).stdout);
    return chain.slice(2, 5).map(({ name, status }) => `${name} ${status}`);
  };
  return { review, loop, draw, links, context: driver.contextOf(loop) };
}

test.each([
  ['the loop', ({ context }) => takeUpGraph(context, {})],
  ['a go-ahead', ({ review, context }, hash) => amendLoopOn(review.command(), context, hash)],
])('a gate that is mended through %s is taken up, and no finished node is done again', async (_, amend) => {
  const story = await looped('test -s typo.txt');
  const { review, loop, draw, links } = story;
  expect(await links()).toEqual(['graph holds', 'gates failed', 'proof missing']);
  const hash = draw('test -s b.txt');
  expect(loopToAmend(review.command().log)?.id).toBe(loop.id);
  await amend(story, hash);
  await reaches(loop, { status: 'completed' });
  expect(await links()).toEqual(['graph holds', 'gates holds', 'proof missing']);
  expect(loop.state.nodes.get('a').attempts).toHaveLength(1);
  draw('test -s typo.txt');
  expect((await links())[0]).toBe('graph stale');
  await expect(amendLoopOn(review.command(), story.context, hash)).rejects.toThrow('has changed since its go-ahead');
});

test('a node that is undone after the loop completed voids the gates, in the review and in its report', async () => {
  const { review, links } = await looped('test -s b.txt');
  expect(await links()).toEqual(['graph holds', 'gates holds', 'proof missing']);
  await lmas(review.root, ['loop', 'undo', 'b']);
  const { stdout } = await lmas(review.root, ['report']);
  expect(stdout).toContain('| gates | **stale** |');
  expect(stdout).not.toContain('| b | ✅ DONE');
  expect(await links()).toEqual(['graph holds', 'gates failed', 'proof missing']);
  expect((await lmas(review.root, ['report'])).stdout).toContain('| gates | **failed** |');
});

test('the review waits for a loop that a retry has left unverified', async () => {
  const { review, loop, links, context } = await looped('test -s b.txt');
  expect(await links()).toEqual(['graph holds', 'gates holds', 'proof missing']);
  await retryNode(context, 'b', 'Write AGENTS.md too.');
  await reaches(loop, { status: 'unverified' });
  expect((await review.view()).stale).toBe('gates');
  expect(await links()).toEqual(['graph holds', 'gates missing', 'proof missing']);
  expect((await lmas(review.root, ['report'])).stdout).toMatch(/Not verified.*changed-rules/s);
});
