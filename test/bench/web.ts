import { mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createHome } from '../../fixtures/hosts/home.ts';
import { until } from '../../fixtures/until.ts';
import { startRun } from '../../runtime/runs/start.ts';
import { awaitRun } from '../../runtime/runs/wait.ts';
import { claimOwnership } from '../../runtime/system/ownership.ts';
import { findProject } from '../../runtime/system/project.ts';
import { standInDriver } from '../support/stand-in-driver.ts';
import { CHROMIUM, launchBrowser, startUi } from '../web/ui.ts';
import { atMost, median, type Row, timed } from './measure.ts';

const [NODES, COLUMN] = [1000, 20];
const RUNS = 10_000;
/** V8 collects its garbage once, about eight seconds after the work stops. */
const SETTLE_MS = 12_000;
const IDLE_MS = 30_000;

/** Each time to open is that of a new server, from asking for the page until its content is drawn. */
export async function benchWeb(): Promise<Row[]> {
  if (!CHROMIUM || process.platform !== 'linux')
    return [{ measure: 'web', value: 'skipped: it needs Linux and chromium', target: 'none', met: true }];
  const home = createHome();
  const stateHome = process.env.XDG_STATE_HOME;
  // The logs that this process writes must belong to the throwaway user.
  process.env.XDG_STATE_HOME = join(home.path, '.local/state');
  const browser = await launchBrowser();
  const peaks = [];

  async function visit(addressOf, selector, then = async (_page, _ui) => []) {
    const ui = await startUi(home.path);
    const page = await browser.newPage();
    try {
      const ms = await timed(() => page.goto(addressOf(ui)).then(() => page.locator(selector).first().waitFor()));
      const rows = await then(page, ui);
      peaks.push(Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${ui.pid}/status`, 'utf8'))[1]) / 1024);
      return { ms, rows };
    } finally {
      await Promise.all([page.close(), ui.stop()]);
    }
  }

  try {
    // The loop is outside git, where it is played several times faster.
    const [manyRuns, large] = [home.createProject(), dirname(home.write('large/graph.yaml', layeredGraph()))];
    const run = await runWithCopies(manyRuns);
    const overview = await visit((ui) => String(ui.url), '.row.project');
    const output = await visit((ui) => ui.pageOf(manyRuns, run), '.output:has-text("the last line")');
    const log = await loopAtItsLastNode(large);
    const loop = await visit(
      (ui) => ui.pageOf(large, log),
      '.node',
      async (page, ui) => [await eventDelay(page, log), ...(await idleCost(page, ui))],
    );
    return [
      atMost('Opening a loop of 1,000 nodes', loop.ms, 2000, ' ms'),
      atMost('Opening an overview of 10,000 runs', overview.ms, 2000, ' ms'),
      atMost('Opening a run with 1 GB of output', output.ms, 2000, ' ms'),
      ...loop.rows,
      atMost("The server's peak memory (RSS) in all of these", Math.max(...peaks), 150, ' MB'),
    ];
  } finally {
    await browser.close();
    if (stateHome === undefined) delete process.env.XDG_STATE_HOME;
    else process.env.XDG_STATE_HOME = stateHome;
    await home.remove();
  }
}

/** One real run with 1 GB of output, and copies of its log. */
async function runWithCopies(cwd) {
  const log = await startRun({ project: findProject(cwd), command: ['true'], cwd, env: process.env });
  await awaitRun(log);
  truncateSync(join(log.dir, 'stdout.log'), 1e9);
  writeFileSync(join(log.dir, 'stdout.log'), `${'a line of output\n'.repeat(10_000)}the last line\n`, { flag: 'a' });
  const [first, ...rest] = readFileSync(log.file, 'utf8').split('\n');
  for (let n = 1; n < RUNS; n += 1) {
    const copy = join(cwd, '.lmas/runs', `lmas_20260101T000000+0000_1_${n}`);
    mkdirSync(copy);
    const opening = JSON.stringify({ ...JSON.parse(first), owner: claimOwnership(copy) });
    writeFileSync(join(copy, 'events.jsonl'), [`\t${opening}`, ...rest].join('\n'));
  }
  return log;
}

/** Each node needs two of the column before it. */
function layeredGraph() {
  const ids = Array.from({ length: NODES }, (_, index) => `task${index}`);
  const edges = ids.slice(COLUMN).flatMap((to, index) => {
    const other = index - (index % COLUMN) + ((index + 7) % COLUMN);
    return [index, other].map((from) => ({ from: ids[from], to }));
  });
  const nodes = Object.fromEntries(ids.map((id) => [id, { gate: { files_exist: 'graph.yaml' } }]));
  return { graph: { nodes, edges }, allow: ['no-change'] };
}

/** The real log of the whole night, reviews included. The loop stays open, so that it takes events. */
async function loopAtItsLastNode(dir) {
  let isAtLast = false;
  const driver = standInDriver(dir, (prompt) => {
    isAtLast = prompt.includes(`Task task${NODES - 1}:`);
    return isAtLast ? { is: 'working' } : undefined;
  });
  const log = await driver.start();
  await until('the last node', () => isAtLast, 900_000);
  await driver.stop();
  return log.refresh();
}

async function eventDelay(page, log) {
  const delays = [];
  for (let round = 0; round < 9; round += 1) {
    await sleep(700);
    const isPause = round % 2 === 0;
    await page.evaluate(
      (label) => {
        const badge = document.querySelector('.page-head');
        window.shownAt = new Promise((resolve) => {
          new MutationObserver(
            () => badge.textContent.includes(label) && requestAnimationFrame(() => resolve(Date.now())),
          ).observe(badge, { subtree: true, characterData: true, childList: true });
        });
      },
      isPause ? 'Paused' : 'Interrupted',
    );
    const sentAt = Date.now();
    log.offer(isPause ? { type: 'loop.paused', cause: 'user', reason: 'to measure' } : { type: 'loop.resumed' });
    delays.push((await page.evaluate(() => window.shownAt)) - sentAt);
  }
  return atMost("From an event to that loop's open page", median(delays), 300, ' ms');
}

async function idleCost(page, { pid }) {
  const session = await page.context().newCDPSession(page);
  await session.send('Performance.enable');
  const used = async () => {
    const { metrics } = await session.send('Performance.getMetrics');
    const ticks = readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ').slice(13, 15);
    return [1000 * metrics.find(({ name }) => name === 'ProcessTime').value, 10 * (+ticks[0] + +ticks[1])];
  };
  await sleep(SETTLE_MS);
  const before = await used();
  await sleep(IDLE_MS);
  const [ofPage, ofServer] = (await used()).map((ms, index) => (100 * (ms - before[index])) / IDLE_MS);
  return [atMost('CPU of that page while idle', ofPage, 2, '%'), atMost('CPU of its server', ofServer, 2, '%')];
}
