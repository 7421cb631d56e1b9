import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createOpenCode } from '../../fixtures/hosts/opencode.ts';
import { loopRoles, roleRequest } from '../../fixtures/model/loop-roles.ts';
import { until } from '../../fixtures/until.ts';
import { standInDriver } from '../support/stand-in-driver.ts';
import { inTurns, type Row } from './measure.ts';

const TASKS = 8;
const ROUNDS = 3;
const MOST_TIME = 0.3;
const MOST_BYTES = 1.2;
const [SMALL, LARGE] = [100, 1000];
const MOST_GROWTH = 1.25;

export async function benchLoop(): Promise<Row[]> {
  return [...(await againstOneShots()), await ownWork()];
}

/** Wall time, from a cold `lmas loop run` to its exit. Each side has a new project in each round. */
async function againstOneShots() {
  const host = await createOpenCode(1);
  const bare = await createOpenCode(1, { lmas: false });
  const task = (name, { afterTool }) => (afterTool ? undefined : host.shell(`echo done > ${name}.txt`));
  const graph = chain(TASKS, (name) => ({
    description: `Write ${name}.txt.`,
    gate: { command: `test -s ${name}.txt` },
  }));

  let [ourRequests, theirRequests] = [[], []];

  async function loop() {
    const project = host.project(loopRoles({ executor: (request) => task(request.node, request) }), {
      'graph.yaml': graph,
    });
    succeeded(await project.lmas(['loop', 'run']));
    ourRequests = project.requests;
  }
  async function oneShots(count = TASKS) {
    const project = bare.project((request) => task(/task\d+/.exec(request.messages[0].text)[0], request));
    for (const name of names(count)) succeeded(await project.run(`Write ${name}.txt.`, ['--title', name]));
    theirRequests = project.requests;
  }

  try {
    // The first start of a host sets up its database.
    await loop();
    await oneShots(1);
    const [ours, theirs] = await inTurns([loop, oneShots], ROUNDS);
    const time = {
      measure: `loop of ${TASKS} tasks with gates and deep review, over one \`opencode run\` for each`,
      value: `${(ours / theirs).toFixed(2)} (${seconds(ours)} over ${seconds(theirs)})`,
      target: `at most ${MOST_TIME}`,
      met: ours / theirs <= MOST_TIME,
    };
    const bytes = (bytesOf(ourRequests) / bytesOf(theirRequests)).toFixed(2);
    const sent = {
      measure: 'bytes sent to models for the same',
      value: bytes,
      target: `at most ${MOST_BYTES}`,
      met: Number(bytes) <= MOST_BYTES,
    };
    return [time, sent, sharedPrefix(ourRequests, 'executor'), sharedPrefix(ourRequests, 'deep_review')];
  } finally {
    await Promise.all([host.dispose(), bare.dispose()]);
  }
}

function bytesOf(requests) {
  return requests.reduce((sum, { body }) => sum + Buffer.byteLength(JSON.stringify(body)), 0);
}

/** How much of a role's first request is the same for every node, in the order in which providers cache it. */
function sharedPrefix(requests, role) {
  const firsts = requests.map(roleRequest).filter((request) => request.role === role && request.isFirst);
  const [one, ...others] = firsts.map(({ body }) => JSON.stringify([body.tools, body.messages]));
  const shared = [...one].findIndex((_, index) => others.some((other) => other[index] !== one[index]));
  return {
    measure: `prefix that all first requests of the ${role} share`,
    value: `${shared} of ${one.length} bytes`,
    target: '',
    met: true,
  };
}

/** CPU time of the real driver, log, snapshots and prompts, with a stand-in for the host that answers at once. */
async function ownWork() {
  // Or the small loop would pay for compiling the code, and hide any growth.
  await cpuMsPerNode(LARGE);
  const [small, large] = [await cpuMsPerNode(SMALL), await cpuMsPerNode(LARGE)];
  return {
    measure: 'loop: our own CPU time for each node, 1,000 nodes over 100',
    value: `${(large / small).toFixed(2)} (${large.toFixed(1)} ms over ${small.toFixed(1)} ms)`,
    target: `at most ${MOST_GROWTH}`,
    met: large / small <= MOST_GROWTH,
  };
}

async function cpuMsPerNode(count) {
  const dir = mkdtempSync(join(tmpdir(), 'lmas-bench-'));
  const graph = chain(count, () => ({ gate: { files_exist: 'graph.yaml' } }));
  writeFileSync(join(dir, 'graph.yaml'), JSON.stringify({ ...graph, allow: ['no-change'] }));
  const driver = standInDriver(dir);
  try {
    const before = process.cpuUsage();
    await driver.start();
    const ending = await until('the loop to end', () => driver.told[0], 600_000);
    const { user, system } = process.cpuUsage(before);
    if (!ending.includes('completed')) throw new Error(ending);
    return (user + system) / 1000 / count;
  } finally {
    await driver.stop();
    rmSync(dir, { recursive: true });
  }
}

function chain(count, nodeOf) {
  const ids = names(count);
  const edges = ids.slice(1).map((to, index) => ({ from: ids[index], to }));
  return { graph: { nodes: Object.fromEntries(ids.map((id) => [id, nodeOf(id)])), edges } };
}

export function names(count) {
  return Array.from({ length: count }, (_, index) => `task${index + 1}`);
}

export function succeeded({ exitCode, command, stderr }) {
  if (exitCode !== 0) throw new Error(`${command} exited with ${exitCode}: ${stderr}`);
}

export function seconds(ms) {
  return `${(ms / 1000).toFixed(1)} s`;
}
