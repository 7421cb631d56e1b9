import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { LOOP_REQUESTS } from '../../../plugin/commands/loop-requests.ts';
import { loopView } from '../../../runtime/loops/store.ts';
import { startRun } from '../../../runtime/runs/start.ts';
import { gitProject, tempFolder } from '../../support/cli.ts';
import { graphOf } from '../../support/loops.ts';
import { commit, git, write } from '../git/project.ts';
import { driverIn, reaches } from './stand-in.ts';

/** A shell command that waits until `release` is called. It leaves nothing in the project. */
export function held() {
  const dir = tempFolder();
  return {
    command: `echo x >> ${dir}/starts; until [ -e ${dir}/go ]; do sleep 0.02; done`,
    starts: () => (existsSync(`${dir}/starts`) ? readFileSync(`${dir}/starts`, 'utf8').length / 2 : 0),
    release: () => write(dir, { go: '' }),
  };
}

/**
 * Starts a loop in a new repository that holds `files`, with real git, real gates and a stand-in agent. `roles[id]` plays
 * each turn of that node's executor, and `roles.review` each of the others. By default a node writes `<id>.txt`.
 */
export async function gitLoop(nodes, { files = {}, roles = {}, before = (_dir) => {}, ...top } = {}) {
  const dir = gitProject();
  git(dir, 'config', 'user.name', 'Test');
  git(dir, 'config', 'user.email', 'test@example.com');
  const setGraph = (newNodes, more = {}) =>
    write(dir, { 'graph.yaml': JSON.stringify(graphOf(newNodes, { allow: [], ...top, ...more })) });
  setGraph(nodes);
  commit(dir, files);
  before(dir);

  const sessions = new Map();
  const turns = [];
  async function answer(prompt, session) {
    const [, heading, id] = /^# (Task|.*? of) ([^:]+):/m.exec(prompt) ?? [];
    if (heading) sessions.set(session.id, { node: id, isExecutor: heading === 'Task' });
    const { node, isExecutor } = sessions.get(session.id);
    const { folder } = session;
    const count = turns.filter((each) => each.node === node && each.isExecutor === isExecutor).length + 1;
    const handoff = { adapter: 'noop', session: session.id, directory: folder };
    const turn = {
      ...{ node, isExecutor, prompt, folder, count, session: session.id },
      write: (written) => write(folder, written),
      read: (path) => readFileSync(join(folder, path), 'utf8'),
      start: (script, more = {}) =>
        startRun({
          project: loop.driver.project,
          command: ['sh', '-c', script],
          cwd: folder,
          env: process.env,
          handoff,
          ...more,
        }),
    };
    turns.push(turn);
    const role = isExecutor ? (roles[node] ?? (() => turn.write({ [`${node}.txt`]: `${node}\n` }))) : roles.review;
    const given = await role?.(turn);
    return typeof given === 'string' || given?.is ? given : undefined;
  }

  const loop = {
    dir,
    turns,
    setGraph,
    driver: driverIn(dir, answer),
    log: undefined,
    context: () => loop.driver.contextOf(loop.log.refresh()),
    view: () => loopView(loop.log.refresh()),
    reaches: (status, more = {}) => reaches(loop.log, { status, ...more }),
    /** Returns once the node is in that state of its machine. */
    until: (id, state) => expect.poll(() => loop.log.refresh().state.nodes.get(id).snapshot.value).toBe(state),
    ask: (name, args = {}) =>
      LOOP_REQUESTS.find((request) => request.name === name)
        .run(loop.context(), args)
        .finally(loop.driver.hint),
    statuses: () => Object.fromEntries(loop.view().nodes.map(({ id, status }) => [id, status])),
    concerns: () => loop.view().nodes.flatMap(({ id, concerns }) => concerns.map(({ kind }) => `${id} ${kind}`)),
    /** The nodes whose executor was prompted, once for each turn. */
    prompted: () => turns.filter(({ isExecutor }) => isExecutor).map(({ node }) => node),
    read: (path) => (existsSync(join(dir, path)) ? readFileSync(join(dir, path), 'utf8') : undefined),
    write: (written) => write(dir, written),
    async restart() {
      await loop.driver.stop();
      loop.driver = driverIn(dir, answer);
    },
  };
  loop.log = await loop.driver.start();
  return loop;
}
