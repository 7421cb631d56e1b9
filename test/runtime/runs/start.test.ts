import { execFileSync } from 'node:child_process';
import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findDuplicate, openHandoffs, servicesOf } from '../../../runtime/runs/session-runs.ts';
import { startRun } from '../../../runtime/runs/start.ts';
import { lastOutputAt } from '../../../runtime/runs/view.ts';
import { awaitRun, cancelRun } from '../../../runtime/runs/wait.ts';
import { findProject } from '../../../runtime/system/project.ts';
import { gitProject, tempFolder } from '../../support/cli.ts';
import { HOLD, isAlive, read, release } from '../../support/runs.ts';

function requestFor(script: string, more = {}) {
  const cwd = tempFolder();
  return { project: findProject(cwd), cwd, command: ['sh', '-c', script], env: process.env, ...more };
}

test('a service belongs to its session, which does not sleep on it', async () => {
  const request = requestFor(HOLD, { service: true, handoff: { adapter: 'any', session: 's', directory: '/' } });
  const { project } = request;
  const log = await startRun(request);

  expect(openHandoffs(project)).toEqual([]);
  expect(['s', 'other'].map((session) => servicesOf(project, session).map(({ id }) => id))).toEqual([[log.id], []]);
  expect((await findDuplicate(request)).id).toBe(log.id);
  await cancelRun(log);
  expect([servicesOf(project, 's'), log.definition.isFinished(log.state)]).toEqual([[], true]);
});

test('a run says when it last wrote output, if it has', async () => {
  const logs = [await startRun(requestFor('echo out')), await startRun(requestFor('true'))];
  await Promise.all(logs.map(awaitRun));
  expect(logs.map(lastOutputAt)).toEqual([statSync(join(logs[0].dir, 'stdout.log')).ctimeMs, undefined]);
});

test("a run takes its owner's format, and is format 1 without one", async () => {
  const logs = [await startRun(requestFor('true', { format: 2 })), await startRun(requestFor('true'))];
  expect(logs.map(({ format }) => format)).toEqual([2, 1]);
});

test('with stopsLeftovers, a run keeps its result and ends only when all that it left running has', async () => {
  const leftovers = {
    background: '',
    daemon: 'setsid',
    untagged: 'env -i 9>&-',
  };
  const lines = Object.entries(leftovers).map(([name, how]) => `${how} /bin/sleep 600 & echo $! > ${name}`);
  const request = requestFor(`${lines.join('\n')}\nexit 3`, { stopsLeftovers: true });
  const log = await startRun(request);
  await awaitRun(log);

  expect(Object.keys(leftovers).filter((name) => isAlive(Number(read(request.cwd, name))))).toEqual([]);
  expect(log.state.run.context.ending).toMatchObject({ outcome: 'failed', exitCode: 3 });
});

test('a run whose follower has gone is still ended by a watcher', async () => {
  const request = requestFor(`${HOLD}; exit 3`, { isFollowed: true });
  const log = await startRun(request);
  release(request.cwd);
  await expect.poll(() => log.refresh().state.run.context.ending).toMatchObject({ exitCode: 3 });
});

test("a node's worktree belongs to the loop's project, and any other worktree is a project of its own", () => {
  const [root, worktree] = [gitProject(), join(tempFolder(), 'node')];
  const git = (...args) => execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@b', ...args], { cwd: root });
  git('commit', '--allow-empty', '-qm', 'first');
  git('worktree', 'add', '-q', worktree);
  expect(findProject(worktree).root).toBe(worktree);

  writeFileSync(join(root, '.git/worktrees/node/lmas-project'), `${root}\n`);
  expect(findProject(worktree)).toMatchObject({ root, stateDir: join(root, '.lmas') });
});
