import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { countSqueueCalls } from '../../fixtures/slurm/cluster.ts';
import { lmas, tempFolder } from '../support/cli.ts';
import { eventsOf, HOLD, read, record, release, startScript, webhook } from '../support/runs.ts';
import { completion, killWatcher, submit, untilPrinted, useCluster, watchersOf } from '../support/slurm.ts';

const cluster = useCluster();

describe('the watcher', () => {
  test('is one for all the jobs, asks about them in one call, and leaves with the last', async () => {
    const project = tempFolder();
    const bin = tempFolder();
    const calls = countSqueueCalls(bin);
    const env = { PATH: `${bin}:${process.env.PATH}` };
    const jobs = await Promise.all(Array.from({ length: 6 }, () => submit(project, 'true', ['--hold'], [], { env })));
    await expect.poll(() => watchersOf(project)).toHaveLength(1);

    await killWatcher(project);
    await cluster.run('scancel', ...jobs.map(({ jobId }) => jobId));
    const before = calls();
    await startScript(project, 'true');
    for (const { dir } of jobs) expect(await completion(dir)).toMatchObject({ status: 'CANCELLED' });
    await expect.poll(() => watchersOf(project)).toEqual([]);
    expect(calls() - before).toBe(1);
  });

  test('is brought back, once, by commands that know nothing of the cluster, and posts the notice', async () => {
    const project = tempFolder();
    const hook = await webhook();
    const job = await submit(project, HOLD, [], ['--notify', hook.url]);
    await killWatcher(project);
    const env = { SLURM_CONF: '/nowhere', PATH: '/nowhere' };
    await Promise.all(Array.from({ length: 4 }, () => lmas(project, ['list'], { env })));
    await expect.poll(() => watchersOf(project)).toHaveLength(1);

    release(project);
    await expect.poll(() => hook.posts.map(({ body }) => body)).toEqual([expect.stringContaining('status: SUCCEEDED')]);
    expect(await completion(job.dir)).toMatchObject({ status: 'SUCCEEDED' });
  });
});

test('another login node reads the status and cancels, and only the owner writes the log', async () => {
  const project = tempFolder();
  const [owner, other] = ['login1', 'login2'].map((name) => ({ env: { LMAS_MACHINE: name } }));
  const job = await submit(project, `echo ready; ${HOLD}`, ['--hold'], [], owner);
  await killWatcher(project);
  await cluster.run('scontrol', 'release', job.jobId);
  await untilPrinted(job.dir, 'ready');
  const log = read(job.dir, 'events.jsonl');

  expect(await record(project, ['status', job.id], other)).toMatchObject({
    status: 'RUNNING',
    warning: expect.stringContaining('login1'),
  });
  expect(await record(project, ['cancel', '--reason', 'diverged', job.id], other)).toMatchObject({
    status: 'CANCELLED',
  });
  expect(await record(project, ['status', job.id], other)).toMatchObject({ status: 'CANCELLED', reason: 'diverged' });
  expect(read(job.dir, 'events.jsonl')).toBe(log);
  expect(watchersOf(project)).toEqual([]);

  expect(await record(project, ['await', job.id], owner)).toMatchObject({ status: 'CANCELLED', reason: 'diverged' });
  expect(eventsOf(job.dir).at(-1)).toMatchObject({ type: 'run.ended', outcome: 'cancelled' });
});

test("a copy of a project cannot cancel the original's job", async () => {
  const project = tempFolder();
  const job = await submit(project, 'true', ['--hold']);
  const copy = tempFolder();
  cpSync(join(job.dir, 'events.jsonl'), join(copy, '.lmas/runs', job.id, 'events.jsonl'));

  expect(await record(copy, ['status', job.id])).toMatchObject({ status: 'UNKNOWN' });
  expect(await lmas(copy, ['cancel', job.id])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('copied'),
  });
  expect(await cluster.run('squeue', '-h', '-j', job.jobId, '-o', '%T')).toBe('PENDING');
});
