import { appendFileSync, cpSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { archiveDir, loopStore } from '../../../runtime/loops/store.ts';
import { loopCopyDir, reviewStore } from '../../../runtime/reviews/store.ts';
import { findProject } from '../../../runtime/system/project.ts';
import { play, single } from '../../machines/loop/play.ts';
import { lmas, tempFolder } from '../../support/cli.ts';

/** A project whose graph.yaml has been run to its end as the loop `loop_1`. */
function looped(world = {}) {
  const project = findProject(tempFolder());
  const { root } = project;
  const graph = single({ command: 'true' });
  const file = { path: 'graph.yaml', sha256: 'abc' };
  const origin = { root, directory: root, host: 'host', session: 'session', templates: {} };
  const log = loopStore(project).create('loop_1', () => ({ type: 'loop.started', file, graph, ...origin }));
  for (const { at: _, ...event } of play(graph, world).run().events) log.offer(event);
  return { project, log, run: (...args) => lmas(root, args) };
}

test('with no review the last loop is reported, with no secret that a model repeated', async () => {
  const summary = 'I used p4ss*word*99.';
  const { project } = looped({ executor: () => ({ result: { kind: 'work', status: 'done', summary } }) });
  const { stdout } = await lmas(project.root, ['report'], { env: { DB_PASSWORD: 'p4ss*word*99' } });
  expect(stdout).toMatch(/^# Loop of `graph.yaml`\n\n\*\*The loop is completed:\*\* 1 DONE/);
  expect(stdout).toContain('The executor said: I used [redacted].');
});

test('outside git, a loop is reported from a subfolder too', async () => {
  const { project, log } = looped();
  mkdirSync(join(project.root, 'src'));
  expect((await lmas(join(project.root, 'src'), ['report', log.id])).stdout).toContain('The loop is completed');
});

test('an archived loop is found by the start of its id', async () => {
  const { project, log, run } = looped();
  mkdirSync(join(archiveDir(project), 'loops'), { recursive: true });
  renameSync(log.dir, join(archiveDir(project), 'loops', log.id));
  expect((await run('report', 'loop')).stdout).toMatch(/The loop is completed.*was archived, moved or copied/s);
});

test("a review is reported with its loop, even once the loop's own log is gone", async () => {
  const { project, log, run } = looped();
  const limits = { planRounds: 5, fixRounds: 2, failuresInARow: 3 };
  const opening = { type: 'review.opened', root: project.root, planFile: 'PLAN.md', limits };
  const review = reviewStore(project).create('review_1', () => opening);
  review.offer({ type: 'build.authorized', builder: 'loop', plan: 'p', unreviewed: true, tree: 'base' });
  review.offer({ type: 'loop.started', loop: log.id, graph: 'abc', tree: 'base' });
  review.offer({ type: 'loop.ended', loop: log.id, tree: 'built', status: 'completed', nodes: [] });
  cpSync(log.dir, loopCopyDir(review, log.id), { recursive: true });
  rmSync(log.dir, { recursive: true });
  const { id, markdown } = JSON.parse((await run('report', '--json')).stdout);
  expect(id).toBe('review_1');
  expect(markdown).toContain('| a | ✅ DONE | 1 |');
});

test('an unknown id and a damaged log are refused', async () => {
  const { log, run } = looped();
  appendFileSync(log.file, '\tnot a record\n');
  const [unknown, damaged] = await Promise.all([run('report', 'nope'), run('report')]);
  expect(unknown).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('"nope"') });
  expect(damaged).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('No report can be made of loop_1') });
});

test("a graph is drawn with its own loop's statuses, and another file without them", async () => {
  const { project, run } = looped();
  for (const name of ['graph.yaml', 'other.yaml'])
    writeFileSync(join(project.root, name), 'graph: {nodes: {a, added}}');
  const [own, other] = await Promise.all([run('graph', 'render'), run('graph', 'render', 'other.yaml')]);
  expect(own.stdout).toMatch(/a +✅ DONE\n.*added +⬜ NEW/);
  expect(other.stdout).not.toContain('DONE');
});

test('of several reviews, the one that moved last is reported', async () => {
  let now = Date.now();
  const real = findProject(tempFolder());
  const project = { ...real, world: { ...real.world, clock: { ...real.world.clock, now: () => now++ } } };
  const limits = { planRounds: 5, fixRounds: 2, failuresInARow: 3 };
  const [first] = ['review_1', 'review_2'].map((id) =>
    reviewStore(project).create(id, () => ({
      type: 'review.opened',
      root: project.root,
      planFile: `${id}.md`,
      limits,
    })),
  );
  first.offer({ type: 'review.closed', outcome: 'abandoned' });
  expect(JSON.parse((await lmas(project.root, ['report', '--json'])).stdout).id).toBe('review_1');
});
