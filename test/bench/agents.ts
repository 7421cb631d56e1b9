import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createEngineHost, type EngineHost } from '../../fixtures/hosts/engines.ts';
import { loopRoles } from '../../fixtures/model/loop-roles.ts';
import { until } from '../../fixtures/until.ts';
import { listProcesses } from '../../runtime/system/process/table.ts';
import { atMost, inTurns, type Row } from './measure.ts';

const TASKS = Array.from({ length: 8 }, (_, index) => `task${index + 1}`);
const GOAL = 'Write one file for each task.';
const ROUNDS = 3;
const MOST_IN_A_CHAIN = 1.3;
const [WIDTH, ANSWER_MS, MOST_SIDE_BY_SIDE] = [4, 4000, 1.05];
const [ASLEEP_MS, MOST_ASLEEP_MB] = [10_000, 80];

export async function benchAgents(): Promise<Row[]> {
  const rows = [];
  for (const name of ['Claude Code', 'Codex'] as const) {
    const host = await createEngineHost(name);
    // The bare program runs its commands with no sandbox, so the loop's executor gets the same right.
    host.home.write('.claude/settings.json', { permissions: { allow: ['Bash'] } });
    try {
      rows.push(...(await inAChain(host, name)));
      if (name === 'Claude Code') rows.push(await sideBySide(host), ...(await asleep(host)));
    } finally {
      await host.dispose();
    }
  }
  return rows;
}

/** Wall time, from a cold `lmas loop run` to its exit. Each side has a new project in each round. */
async function inAChain(host: EngineHost, name: string) {
  const edges = TASKS.slice(1).map((to, index) => ({ from: TASKS[index], to }));
  // The first start of either sets up its files.
  await Promise.all([runLoop(host, { edges }), runBare(host)]);
  const sides = [
    () => runLoop(host, { edges }),
    () => runLoop(host, { edges, deep_review: true }),
    () => runBare(host),
  ];
  const [ours, reviewed, theirs] = await inTurns(sides, ROUNDS);
  const bare = name === 'Codex' ? '`codex exec`' : '`claude -p`';
  return [
    ratio(
      `${name}: chain of ${TASKS.length} tasks with gates, over one ${bare} for each`,
      ours,
      theirs,
      MOST_IN_A_CHAIN,
    ),
    ratio(`${name}: the same with deep review`, reviewed, theirs),
  ];
}

async function sideBySide(host: EngineHost) {
  const sides = [() => runLoop(host, { parallel: WIDTH }, ANSWER_MS), () => runBare(host, WIDTH, ANSWER_MS)];
  const [ours, theirs] = await inTurns(sides, ROUNDS);
  const measure = `Claude Code: ${TASKS.length} tasks, ${WIDTH} at a time, ${ANSWER_MS / 1000} s an answer, over bare \`claude -p\``;
  return ratio(measure, ours, theirs, MOST_SIDE_BY_SIDE);
}

/** Linux only, as it reads /proc. */
async function asleep(host: EngineHost) {
  const executor = ({ afterTool }) => (afterTool ? 'Waiting.' : host.startJob('sleep 600'));
  const project = host.project(loopRoles({ executor }), { 'graph.yaml': graphOf(['train'], {}) });
  succeeded(await project.lmas(['loop', 'run', '--detach']));
  const ours = () => listProcesses().filter((entry) => entry.environment().includes(`HOME=${host.home.path}`));
  await until('the node to sleep', () => project.requests.length === 2);
  await sleep(ASLEEP_MS);
  const { pid } = ours().find((entry) => / loop /.test(entry.command()));
  const cpuMs = () => Number(readFileSync(`/proc/${pid}/schedstat`, 'utf8').split(' ')[0]) / 1e6;
  const before = cpuMs();
  await sleep(ASLEEP_MS);
  const megabytes = Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
  const agents = ours().filter((entry) => entry.command().includes('claude --print'));
  return [
    atMost('detached driver whose node sleeps: agent processes', agents.length, 0, ''),
    atMost('detached driver whose node sleeps: memory', megabytes, MOST_ASLEEP_MB, ' MB'),
    atMost('detached driver whose node sleeps: CPU', (100 * (cpuMs() - before)) / ASLEEP_MS, 0.1, '%'),
  ];
}

async function runLoop(host: EngineHost, options: object, answerMs = 0) {
  const executor = (request) => writeTask(host, request.node, request, answerMs);
  const project = host.project(undefined, { 'graph.yaml': graphOf(TASKS, options) });
  // A worktree's requests do not name the project, so they are known by the goal.
  host.model.script(GOAL, loopRoles({ executor }));
  succeeded(await project.lmas(['loop', 'run']));
}

async function runBare(host: EngineHost, width = 1, answerMs = 0) {
  const project = host.project((request) => writeTask(host, /task\d+/.exec(request.text)?.[0], request, answerMs));
  const waiting = [...TASKS];
  const work = async () => {
    while (waiting.length > 0) succeeded(await project.run(`Write ${waiting.shift()}.txt.`));
  };
  await Promise.all(Array.from({ length: width }, work));
}

async function writeTask(host: EngineHost, name: string, { afterTool }, answerMs: number) {
  await sleep(answerMs);
  return afterTool ? undefined : host.shell(`echo done > ${name}.txt`);
}

function graphOf(names: string[], { edges = [], ...top }) {
  const nodes = names.map((name) => [
    name,
    { description: `Write ${name}.txt.`, gate: { command: `test -s ${name}.txt` } },
  ]);
  const goal = { description: names === TASKS ? GOAL : 'Train.' };
  return { goal, graph: { nodes: Object.fromEntries(nodes), edges }, deep_review: false, ...top };
}

function ratio(measure: string, ours: number, theirs: number, limit?: number): Row {
  const value = `${(ours / theirs).toFixed(2)} (${(ours / 1000).toFixed(1)} s over ${(theirs / 1000).toFixed(1)} s)`;
  return { measure, value, target: limit ? `at most ${limit}` : 'none', met: !limit || ours / theirs <= limit };
}

function succeeded({ exitCode, command, stderr }) {
  if (exitCode !== 0) throw new Error(`${command} exited with ${exitCode}: ${stderr}`);
}
