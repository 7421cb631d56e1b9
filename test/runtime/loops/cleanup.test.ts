import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { result } from '../../../fixtures/model/loop-roles.ts';
import { cleanUp } from '../../../plugin/commands/loop-cleanup.ts';
import { loopContext } from '../../../plugin/commands/loop-context.ts';
import { runningJobs, stopLoops } from '../../../runtime/loops/cleanup.ts';
import { loopStore } from '../../../runtime/loops/store.ts';
import { gitLoop, held } from './git-loop.ts';
import { WORKING } from './stand-in.ts';

/** A loop whose node `a` sleeps in a worktree, on a job that writes `result` once it is finished. */
async function sleepingLoop(nodes = {}, roles = {}) {
  const job = held();
  const a = (turn) => turn.start(`${job.command}; echo 42 > result`);
  const loop = await gitLoop({ a: {}, ...nodes }, { isolate: true, roles: { a, ...roles } });
  await loop.until('a', 'sleeping');
  const { project } = loop.driver;
  async function finishJob() {
    job.release();
    await expect.poll(() => runningJobs(project)).toEqual([]);
  }
  const clean = (all = false) => cleanUp(project, all, async () => {});
  return { loop, folder: loop.turns[0].folder, finishJob, clean };
}

test('cleanup leaves a running job its worktree, and names it', async () => {
  const { folder, finishJob, clean } = await sleepingLoop();
  const { saved } = await clean();
  await finishJob();
  expect([saved, readFileSync(join(folder, 'result'), 'utf8')]).toEqual([[folder], '42\n']);
});

test('cleanup with --all cancels the job and removes its worktree', async () => {
  const { folder, clean } = await sleepingLoop();
  expect(await clean(true)).toMatchObject({ saved: [], running: [], cancelled: [expect.any(String)] });
  expect(existsSync(folder)).toBe(false);
});

test.each(['skip', 'cancel'])('cleanup saves what a job wrote in its worktree after a %s', async (request) => {
  const { loop, finishJob, clean } = await sleepingLoop();
  await loop.ask(request, { node: 'a' });
  await expect.poll(() => loop.log.refresh().state.cleanups).toEqual([]);
  await finishJob();
  const { saved } = await clean();
  expect(saved.map((path) => readFileSync(path, 'utf8'))).toEqual([expect.stringContaining('+42')]);
});

test('a step that outlasts cleanup leaves no empty loop in the way of the next', async () => {
  const loop = await gitLoop({ a: {} }, { roles: { a: (turn) => turn.write({ half: '' }) ?? WORKING } });
  const { agents, project, stop, hint } = loop.driver;
  await expect.poll(() => loop.turns).toHaveLength(1);
  const aborting = new Promise<() => void>((begin) => {
    agents.abort = () => new Promise((end) => begin(() => end(undefined)));
  });
  loop.log.offer({ type: 'loop.cancelled', reason: 'Enough.' });
  hint();
  const endAbort = await aborting;
  // Cleanup does not wait for the driver of a damaged log.
  appendFileSync(loop.log.file, '\t{"seq": 99}\n');
  await cleanUp(project, false, async () => {});
  agents.abort = async () => undefined;
  endAbort();
  await stop();
  expect(loopStore(project).ids()).toEqual([]);
});

test('cleanup fails, and archives nothing, if it cannot finish a write that was cut short', async () => {
  const loop = await gitLoop({ a: {} }, { roles: { a: (turn) => turn.write({ made: 'text' }) } });
  await loop.reaches('completed');
  const { project, stop } = loop.driver;
  await stop();
  const after = loop.log.refresh().state.nodes.get('a').work.last.tree;
  loop.log.offer({ type: 'undo.started', node: 'a', holder: 'nobody', after });
  const onFullDisk = (log) => {
    const context = loopContext(project, log);
    const finishWrites = () => Promise.reject(new Error('The disk is full.'));
    return { ...context, workspaces: { ...context.workspaces, finishWrites } };
  };
  await expect(stopLoops(project, onFullDisk, async () => {})).rejects.toThrow('The disk is full.');
  expect(await cleanUp(project, false, async () => {})).toMatchObject({ archived: [loop.log.id] });
});

test("one node's question does not hide that the others have lost their driver", async () => {
  const { loop, finishJob } = await sleepingLoop(
    { b: {} },
    { b: () => result({ status: 'blocked', summary: 'Port?' }) },
  );
  await loop.reaches('waiting');
  await loop.driver.stop();
  await finishJob();
  expect(loop.view()).toMatchObject({ status: 'interrupted', next: { command: 'run' }, questions: [{ node: 'b' }] });
});
