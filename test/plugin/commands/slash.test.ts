import { appendFileSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { result, roleRequest } from '../../../fixtures/model/loop-roles.ts';
import { runSlash, SLASH_COMMANDS } from '../../../plugin/commands/slash.ts';
import { findLoop, latestLoop, loopView } from '../../../runtime/loops/store.ts';
import { startRun } from '../../../runtime/runs/start.ts';
import { driverIn, folderWith, WORKING } from '../../runtime/loops/stand-in.ts';
import { graphOf, heldCommand } from '../../support/loops.ts';

/** A loop that is started by its slash command, with no host. `answer` gets the role, the node and the prompt. */
async function typedLoop(graph: object, answer = (_request): unknown => undefined) {
  const dir = folderWith(graph);
  const asked = [];
  const driver = driverIn(dir, (text) => {
    asked.push(roleRequest({ messages: [{ role: 'user', text }] }));
    return answer(asked.at(-1));
  });
  const { look } = driver.agents;
  const stopped = new Set();
  Object.assign(driver.agents, {
    async look(turn) {
      const state = await look(turn);
      if (state !== WORKING) return state;
      return stopped.has(`${turn.session.id}/${turn.number}`) ? { is: 'aborted' } : state;
    },
    async abort(session) {
      for (let number = 1; (await look({ session, number })).is !== 'unsent'; number += 1) {
        if ((await look({ session, number })) === WORKING) stopped.add(`${session.id}/${number}`);
      }
    },
  });
  // Nobody holds this token, so the driver takes the loop.
  const liveness = { announce: () => 'nobody' };
  const call = {
    ...driver,
    host: 'Stand-in',
    agents: () => driver.agents,
    liveness,
    directory: dir,
    session: 'parent',
  };
  const type = (name: string, args = '') =>
    runSlash(
      SLASH_COMMANDS.find((command) => command.name === name),
      { ...call, args },
    );
  const view = () => {
    driver.hint();
    const log = latestLoop(driver.project);
    return log && loopView(log);
  };
  await type('todolist-loop');
  return {
    ...driver,
    dir,
    type,
    view,
    stopped,
    asked: (role: string) => asked.filter((each) => each.role === role),
    reaches: (status: string, detail = '') =>
      expect.poll(view).toMatchObject({ status, ...(detail && { detail: expect.stringContaining(detail) }) }),
    nodes: () => Object.fromEntries(view().nodes.map(({ id, status, attempts }) => [id, `${status} ${attempts}`])),
  };
}

async function busyLoop() {
  const loop = await typedLoop(graphOf({ a: {}, b: {} }), ({ node }) => (node === 'b' ? WORKING : undefined));
  await expect.poll(() => loop.asked('executor')).toHaveLength(2);
  return loop;
}

test('a failure skips a hard dependant, a soft one gets its fallback, and a retry reopens both', async () => {
  const edges = [
    { from: 'base', to: 'hard' },
    { from: 'base', to: 'soft', type: 'soft', fallback: 'Use the sample data.' },
  ];
  const nodes = { base: { gate: { files_exist: 'made' } }, hard: {}, soft: {} };
  const loop = await typedLoop(graphOf(nodes, { edges, max_retries: 0 }));
  await loop.reaches('incomplete');
  expect(loop.nodes()).toEqual({ base: 'FAIL 1', hard: 'SKIP 0', soft: 'DONE 1' });
  expect(loop.asked('executor').at(-1).prompt).toContain('Use the sample data.');

  writeFileSync(join(loop.dir, 'made'), '');
  await loop.type('loop-retry', 'base');
  await loop.reaches('completed');
  expect(loop.nodes()).toEqual({ base: 'DONE 2', hard: 'DONE 1', soft: 'DONE 2' });
});

test('a next step names its loop, and acts on that one though a later one has run', async () => {
  const graph = graphOf({ a: { gate: { files_exist: 'made' } } }, { max_retries: 0 });
  const loop = await typedLoop(graph);
  await loop.reaches('incomplete');
  const { id } = loop.view();
  await loop.type('todolist-loop', '--fresh');
  await loop.reaches('incomplete');
  const later = loop.view().id;

  await loop.type('loop-status', `--loop ${id}`);
  expect(loop.told).toContainEqual(expect.stringContaining(`Next: /loop-retry --loop ${id} a`));
  writeFileSync(join(loop.dir, 'made'), '');
  await loop.type('loop-retry', `a Use --loop here --loop ${id}`);
  const statusOf = (each) => loopView(findLoop(loop.project, each)).status;
  await expect.poll(() => [id, later].map(statusOf)).toEqual(['completed', 'incomplete']);
  expect(loop.asked('executor').at(-1).prompt).toContain('Use --loop here');
});

test('each reviewer can fail an attempt, and the next attempt is told why', async () => {
  const checklist = (met) => result({ items: [{ n: 1, met, evidence: 'No README' }] });
  const stub = result({ findings: [{ severity: 'critical', title: 'Stub', evidence: 'a.js:1' }] });
  const answers = [
    undefined,
    checklist(false),
    undefined,
    checklist(true),
    'Looks fine!',
    stub,
    undefined,
    checklist(true),
  ];
  const graph = graphOf({ a: { gate: { checklist: 'It has docs' } } }, { deep_review: true });
  const loop = await typedLoop(graph, () => answers.shift());
  await loop.reaches('completed');
  expect(loop.asked('executor').map(({ prompt }) => prompt)).toEqual([
    expect.not.stringContaining('It failed'),
    expect.stringContaining('It has docs: No README'),
    expect.stringContaining('Stub: a.js:1'),
  ]);
});

test('a turn that hangs is nudged in its own session, and an attempt that only hangs fails', async () => {
  const graph = graphOf({ a: {} }, { subagent_timeout_ms: 4000, stall_repair_rounds: 1 });
  const answers = [WORKING, WORKING];
  // On the real clock, a slow machine would make a turn late before it is sent.
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const loop = await typedLoop(graph, () => {
    vi.setSystemTime(Date.now() + 4000);
    return answers.shift();
  });
  await loop.reaches('completed');
  const [, nudge, retry] = loop.prompts;
  expect([nudge, retry]).toEqual([
    expect.stringContaining('took longer than'),
    expect.stringContaining('ran out of time 2 times'),
  ]);
  expect(new Set([...loop.stopped].map((turn) => turn.split('/')[0])).size).toBe(1);
});

test('a node in mid-turn can be skipped', async () => {
  const loop = await busyLoop();
  await loop.type('loop-skip', 'b');
  await loop.reaches('completed');
  expect([loop.nodes().b, loop.stopped.size]).toEqual(['SKIP 1', 1]);
});

test('a cancel stops the turn, and cleanup leaves a clean slate', async () => {
  const loop = await busyLoop();
  const { id } = loop.view();
  await loop.type('cancel-loop');
  expect([loop.view().status, loop.stopped.size]).toEqual(['cancelled', 1]);
  expect(loop.told.join()).toContain('The loop is cancelled');

  await loop.type('loop-cleanup');
  expect([loop.view(), existsSync(`${loop.dir}/.lmas/archive/loops/${id}/events.jsonl`)]).toEqual([undefined, true]);
});

test('cleanup stops the session of a loop whose log is damaged, and a new loop can start', async () => {
  const loop = await busyLoop();
  appendFileSync(`${loop.dir}/.lmas/loops/${loop.view().id}/events.jsonl`, '\tnonsense\n');
  await loop.type('loop-cleanup');
  expect([loop.view(), loop.stopped.size]).toEqual([undefined, 1]);
  await loop.type('todolist-loop', '--parallel 2');
  expect(loop.told.at(-1)).toContain('does not take --parallel. Set it in the graph');
  await loop.type('todolist-loop', '@"graph.yaml"');
  await loop.reaches('running');
  await loop.type('cancel-loop');
});

test("cleanup leaves a sleeping node's job to wake nobody, and --all cancels it", async () => {
  const turn = { ...WORKING };
  const loop = await typedLoop(graphOf({ a: {} }), () => turn);
  await expect.poll(() => loop.prompts).toHaveLength(1);
  const { project, dir } = loop;
  const { session } = latestLoop(project).state.nodes.get('a').attempts[0].sessions[0];
  const handoff = { adapter: 'noop', session, directory: dir };
  await startRun({ project, command: ['sh', '-c', heldCommand('job')], cwd: dir, env: process.env, handoff });
  Object.assign(turn, { is: 'answered', texts: ['Started.'] });
  await loop.reaches('running', 'sleeping');

  await loop.type('loop-cleanup');
  expect(loop.told.at(-1)).toMatch(/Still running.*\n.*job\.starts/);
  await loop.type('loop-cleanup', '--all');
  expect(loop.told.at(-1)).toContain('Jobs cancelled');
  expect(loop.told.join()).not.toContain('Wakes released');
  expect(loop.prompts).toHaveLength(1);
});
