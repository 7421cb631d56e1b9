import { mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createHome } from '../../fixtures/hosts/home.ts';
import { until } from '../../fixtures/until.ts';
import { packagePath } from '../../runtime/package.ts';
import { wakePrompt } from '../../runtime/runs/prompts.ts';
import { openHandoffs } from '../../runtime/runs/session-runs.ts';
import { runStore } from '../../runtime/runs/store.ts';
import { claimOwnership } from '../../runtime/system/ownership.ts';
import { listProcesses } from '../../runtime/system/process/table.ts';
import { findProject } from '../../runtime/system/project.ts';
import { atMost, inTurns, node } from './measure.ts';

const BIN = packagePath('plugin/cli/bin.cjs');
const WAITING_JOBS = 30;

export async function benchRuns() {
  const home = createHome();
  const stateHome = process.env.XDG_STATE_HOME;
  // The logs that this process writes must belong to the throwaway user.
  process.env.XDG_STATE_HOME = join(home.path, '.local/state');
  const lmas = (cwd: string, ...args: string[]) => node([BIN, ...args], { cwd, env: home.env });
  const bare = () => node(['-e', '0'], { env: home.env });
  const quiet = (dir: string) =>
    until('the watchers to exit', () => !listProcesses().some((entry) => entry.command().includes(dir)));

  /** A project with one real finished run, and copies of its log to make `count`. */
  async function projectWith(count: number) {
    const dir = home.createProject();
    const id = JSON.parse(lmas(dir, 'start', '--json', '--', 'echo', 'a finished job')).run_id;
    await quiet(dir);
    const [first, ...rest] = readFileSync(join(dir, '.lmas/runs', id, 'events.jsonl'), 'utf8').split('\n');
    for (let n = 1; n < count; n += 1) {
      const copy = join(dir, '.lmas/runs', `lmas_20260101T000000+0000_1_${n}`);
      mkdirSync(copy);
      const opening = JSON.stringify({ ...JSON.parse(first), owner: claimOwnership(copy) });
      writeFileSync(join(copy, 'events.jsonl'), [`\t${opening}`, ...rest].join('\n'));
    }
    return { dir, id };
  }

  try {
    const [one, thousand, many] = [await projectWith(1), await projectWith(1000), await projectWith(10_000)];
    const [base, start, status, statusAmongMany] = await inTurns(
      [
        bare,
        () => lmas(one.dir, 'start', '--', 'sleep', '0.3'),
        () => lmas(one.dir, 'status', one.id),
        () => lmas(many.dir, 'status', many.id),
      ],
      21,
      () => quiet(one.dir),
    );
    const [listBase, firstList] = await inTurns([bare, () => lmas(thousand.dir, 'list')], 1);
    const [warmBase, list, longList] = await inTurns(
      [bare, () => lmas(thousand.dir, 'list'), () => lmas(many.dir, 'list')],
      9,
    );

    const [idle, crowded] = [(await projectWith(1)).dir, many.dir].map((dir) => findProject(dir));
    const guard = (project) => () => Array.from({ length: 200 }, () => openHandoffs(project, 'session'));
    const [guardAlone, guardAmongMany] = await inTurns([guard(idle), guard(crowded)], 21);

    const log = runStore(findProject(one.dir)).open(one.id);
    const wakeWith = (bytes: number) => () => {
      truncateSync(join(log.dir, 'stdout.log'), bytes);
      for (let n = 0; n < 50; n += 1) wakePrompt(log);
    };
    const [small, huge] = await inTurns([wakeWith(10_000), wakeWith(10e9)], 11);

    return [
      atMost('`lmas start`, against `node -e 0`', start / base, 2.6, 'x'),
      atMost('`lmas status`, against `node -e 0`', status / base, 2.2, 'x'),
      atMost('`lmas list` of 1,000 runs, against `node -e 0`', list / warmBase, 3.5, 'x'),
      {
        measure: 'The same with no cache yet',
        value: `${(firstList / listBase).toFixed(0)}x`,
        target: 'none',
        met: true,
      },
      atMost('`lmas list` of 10,000 runs, against 1,000', longList / list, 10, 'x'),
      atMost('`lmas status` among 10,000 finished runs, against 1', statusAmongMany / status, 1.2, 'x'),
      atMost(
        'Finding open handoffs (guard, plugin start-up) among 10,000, against 1',
        guardAmongMany / guardAlone,
        1.2,
        'x',
      ),
      atMost('Writing the wake for 10 GB of output, against 10 kB', huge / small, 2, 'x'),
      ...(await waitingCost(home.createProject(), lmas, 'no time limit')),
      ...(await waitingCost(home.createProject(), lmas, 'a time limit', '--timeout', '1h')),
    ];
  } finally {
    if (stateHome === undefined) delete process.env.XDG_STATE_HOME;
    else process.env.XDG_STATE_HOME = stateHome;
    await home.remove();
  }
}

/** Of every process of ours that lives beside the jobs. */
async function waitingCost(dir: string, lmas, kind: string, ...flags: string[]) {
  if (process.platform !== 'linux') return [];
  for (let n = 0; n < WAITING_JOBS; n += 1) lmas(dir, 'start', ...flags, '--', 'sleep', '600');
  await sleep(500);
  const all = listProcesses();
  const groups = new Set(all.filter((entry) => entry.command().includes(dir)).map(({ group }) => group));
  const pids = all.filter((entry) => groups.has(entry.group) && entry.command() !== 'sleep 600 ').map(({ pid }) => pid);
  const sum = (file: string, pattern: RegExp) =>
    pids.reduce((total, pid) => total + Number(pattern.exec(readFileSync(`/proc/${pid}/${file}`, 'utf8'))[1]), 0);
  const before = sum('schedstat', /^(\d+)/);
  await sleep(3000);
  return [
    atMost(
      `Memory (PSS) for each waiting job with ${kind}`,
      sum('smaps_rollup', /^Pss: +(\d+)/m) / WAITING_JOBS,
      300,
      ' kB',
    ),
    atMost(`CPU of ${WAITING_JOBS} such jobs in 3 s`, (sum('schedstat', /^(\d+)/) - before) / 1e6, 0, ' ms'),
  ];
}
