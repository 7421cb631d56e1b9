import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createOpenCode } from '../../fixtures/hosts/opencode.ts';
import { loopRoles } from '../../fixtures/model/loop-roles.ts';
import { until } from '../../fixtures/until.ts';
import { packagePath } from '../../runtime/package.ts';
import { standInDriver } from '../support/stand-in-driver.ts';
import { names, seconds, succeeded } from './loop.ts';
import { inTurns, node, type Row, timed } from './measure.ts';

const ANSWER_MS = 4000;
const BIN = packagePath('plugin/cli/bin.cjs');

export async function benchParallel(): Promise<Row[]> {
  return [await againstOneAtATime(), ...(await largeGraph())];
}

function ratio(measure, [ours, theirs], limit, show = seconds): Row {
  const value = `${(ours / theirs).toFixed(2)} (${show(ours)} over ${show(theirs)})`;
  return { measure, value, target: `at most ${limit}`, met: ours / theirs <= limit };
}

async function againstOneAtATime() {
  const host = await createOpenCode(1);
  const nodes = names(8).map((name) => [
    name,
    { description: `Write ${name}.txt.`, gate: { command: `test -s ${name}.txt` } },
  ]);
  const roles = loopRoles({
    executor: ({ node, afterTool }) => (afterTool ? undefined : host.shell(`echo done > ${node}.txt`)),
  });

  async function loop(width, ms = ANSWER_MS, count = 8) {
    const script = (request) => sleep(ms).then(() => roles(request));
    // A request from a worktree does not name the project's folder.
    host.model.script('Write task', script);
    const project = host.project(script, {
      'graph.yaml': { graph: { nodes: Object.fromEntries(nodes.slice(0, count)) } },
    });
    succeeded(await project.lmas(['loop', 'run', '--parallel', String(width)]));
  }

  try {
    // The first start of a host sets up its database.
    await loop(1, 0, 1);
    return ratio(
      '8 independent nodes with 4 s an answer, four at a time over one',
      await inTurns([() => loop(4), () => loop(1)], 1),
      0.33,
    );
  } finally {
    await host.dispose();
  }
}

/** The real driver, worktrees and landings, with a stand-in for the host that answers at once and changes nothing. */
async function largeGraph() {
  const small = await finishedLoop(100);
  const large = await finishedLoop(1000);
  try {
    const file = join(large.dir, 'graph.yaml');
    const lmas = (...args) => node([BIN, ...args], { cwd: large.dir });
    lmas('loop', 'status');
    writeFileSync(file, readFileSync(file, 'utf8').replace('Task task500.', 'Another task.'));
    const validating = await timed(() => lmas('graph', 'validate'));
    return [
      ratio(
        'our own time for each node at width 8, 1,000 nodes over 100',
        [large.ms / 1000, small.ms / 100],
        1.25,
        (ms) => `${ms.toFixed(0)} ms`,
      ),
      ratio(
        'amending a finished loop of 1,000 nodes, over validating its graph',
        [await timed(() => lmas('loop', 'amend')), validating],
        2,
      ),
    ];
  } finally {
    for (const { dir } of [small, large]) rmSync(dir, { recursive: true });
  }
}

async function finishedLoop(count) {
  const dir = mkdtempSync(join(tmpdir(), 'lmas-bench-'));
  execFileSync('git', ['init', '--quiet', dir]);
  const nodes = Object.fromEntries(names(count).map((name) => [name, { description: `Task ${name}.` }]));
  writeFileSync(
    join(dir, 'graph.yaml'),
    JSON.stringify({ graph: { nodes }, parallel: 8, deep_review: false, allow: ['no-change'] }, null, 1),
  );
  const driver = standInDriver(dir);
  try {
    const ms = await timed(async () => {
      await driver.start();
      const ending = await until('the loop to end', () => driver.told[0], 600_000);
      if (!ending.includes('completed')) throw new Error(ending);
    });
    return { dir, ms };
  } finally {
    await driver.stop();
  }
}
