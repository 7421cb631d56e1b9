import { readdirSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { loopDefinition } from '../../machines/loop/log.ts';
import { BOX, layOutGraph } from '../../plugin/web/page/loop/layout.ts';
import { loopPageView } from '../../plugin/web/views/loop.ts';
import { workView } from '../../plugin/web/views/overview.ts';
import { packagePath } from '../../runtime/package.ts';
import { stateFolderKey } from '../../runtime/system/known-projects.ts';
import { realWorld } from '../../runtime/system/world.ts';
import { driverIn, folderWith, reaches, WORKING } from '../runtime/loops/stand-in.ts';
import { graphOf } from '../support/loops.ts';

async function barsOf(project, id) {
  const { data } = await loopPageView({ projects: [project], project: stateFolderKey(project.stateDir), id });
  return Object.fromEntries(data.nodes.map((node, index) => [node.id, data.bars[index]]));
}

const told = (bars) => bars.map(({ is, attempt, failed }) => `${is} ${attempt}${failed ? ' failed' : ''}`).join(', ');

test("the timeline of the sample's night has each attempt, sleep and wait, in order and with no overlap", async () => {
  const stateDir = packagePath('.lmas.example');
  const bars = await barsOf({ root: stateDir, stateDir, world: realWorld }, readdirSync(`${stateDir}/loops`).sort()[0]);
  expect(told(bars.email)).toBe('work 1, gate 1 failed, work 2, gate 2 failed, review 2');
  expect(told(bars.range)).toMatch(/^work 1, waiting 1, work 1, gate 1, review 1, landing 1/);
  expect(told(bars.index)).toMatch(/^work 1, sleep 1, work 1/);
  for (const ofNode of Object.values(bars)) {
    const times = ofNode.flatMap(({ from, to }) => [from, to]);
    expect(times).toEqual(times.filter(Number.isFinite).toSorted((a, b) => a - b));
  }
});

test('the time in which no process drove a loop is not shown as work', async () => {
  const dir = folderWith(graphOf({ a: {} }));
  const first = driverIn(dir, () => WORKING);
  const log = await first.start();
  await expect.poll(() => first.prompts.length).toBe(1);
  await first.stop();
  const lastHeard = log.refresh().updatedAt;
  expect((await barsOf(first.project, log.id)).a).toMatchObject([{ is: 'work', to: lastHeard }]);

  driverIn(dir);
  await reaches(log, { status: 'completed' });
  const { a } = await barsOf(first.project, log.id);
  expect(a.slice(0, 3)).toMatchObject([
    { is: 'work', to: lastHeard },
    { is: 'stopped', from: lastHeard },
    { is: 'work' },
  ]);
});

test('the overview does not replay a loop that a page has open, and still follows it', async () => {
  const driver = driverIn(folderWith(graphOf({ a: {} })), () => WORKING);
  const log = await driver.start();
  await expect.poll(() => driver.prompts.length).toBe(1);
  await driver.stop();
  await barsOf(driver.project, log.id);
  const replays = vi.spyOn(loopDefinition, 'open');
  onTestFinished(() => replays.mockRestore());
  const waiting = async () => (await workView({ projects: [driver.project] })).data.waiting;
  expect(await waiting()).toMatchObject([{ status: 'INTERRUPTED' }]);
  log.offer({ type: 'loop.paused', cause: 'user', reason: 'to look' });
  expect(await waiting()).toMatchObject([{ status: 'PAUSED' }]);
  expect(replays).not.toHaveBeenCalled();
});

test.each([6, 3000])('in a chain of %i nodes that all feed the last, every edge runs from left to right', (count) => {
  const ids = ['__proto__', 'constructor', ...Array.from({ length: count - 2 }, (_, index) => `n${index}`)];
  const edges = [
    ...ids.slice(1).map((to, index) => ({ from: ids[index], to, type: 'hard' })),
    ...ids.slice(0, -2).map((from) => ({ from, to: ids.at(-1), type: 'soft' })),
  ];
  const { corners, paths } = layOutGraph(ids, edges);
  expect(edges.filter(({ from, to }) => !(corners.get(from).x + BOX.width < corners.get(to).x))).toEqual([]);
  expect([...paths.values()].join('').match(/M\d/g)).toHaveLength(edges.length);
});

test.each(['', 'a>b a>c', 'a>c b>c'])(
  'the nodes of a column keep the order of the file, with the edges %j',
  (typed) => {
    const edges = typed.split(' ').flatMap((edge) => (edge ? { from: edge[0], to: edge[2], type: 'hard' } : []));
    const [a, b, c] = layOutGraph(['a', 'b', 'c'], edges).corners.values();
    const [upper, lower] = a.x === b.x ? [a, b] : [b, c];
    expect(upper.y).toBeLessThan(lower.y);
  },
);

test('in a large graph no boxes overlap, all are inside the drawing, and a chain stays level', () => {
  const ids = Array.from({ length: 600 }, (_, index) => `n${index}`);
  const edges = ids.slice(1).map((to, index) => ({ from: ids[index < 299 ? 0 : index], to, type: 'hard' }));
  const { corners, width, height } = layOutGraph(ids, edges);
  const all = [...corners.values()];
  const overlap = (a, b) => a !== b && Math.abs(a.x - b.x) < BOX.width && Math.abs(a.y - b.y) < BOX.height;
  expect(all.filter((a) => all.some((b) => overlap(a, b)))).toEqual([]);
  expect(all.filter(({ x, y }) => x + BOX.width < width && y + BOX.height < height)).toHaveLength(600);
  expect(corners.get('n599').y).toBe(corners.get('n299').y);
});
