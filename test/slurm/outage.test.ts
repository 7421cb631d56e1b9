import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { lmas, tempFolder } from '../support/cli.ts';
import { HOLD, record, release } from '../support/runs.ts';
import { completion, submit, untilPrinted, useCluster } from '../support/slurm.ts';

const cluster = useCluster(() => ['MessageTimeout=3']);

test('while the controller is down nothing is lost, and afterwards all is made good', async () => {
  const project = tempFolder();
  const running = await submit(project, `echo ready; ${HOLD}; echo done`);
  const held = await submit(project, 'true', ['--hold']);
  await untilPrinted(running.dir, 'ready');
  await cluster.stopController();

  const unreachable = expect.stringContaining('Unable to contact slurm controller');
  try {
    await expect
      .poll(() => record(project, ['status', running.id]))
      .toMatchObject({ status: 'UNKNOWN', slurm_reason: unreachable });
    expect(await lmas(project, ['cancel', held.id])).toMatchObject({ exitCode: 2, stderr: unreachable });
    expect(await lmas(project, ['start', '--on', 'slurm', '--', 'true'])).toMatchObject({
      exitCode: 2,
      stderr: unreachable,
    });
    release(project);
    await untilPrinted(running.dir, 'done');
    expect(await record(project, ['status', running.id])).toMatchObject({ status: 'UNKNOWN' });
    expect(existsSync(`${running.dir}/completion_event.txt`)).toBe(false);
  } finally {
    await cluster.startController();
  }

  expect(await completion(running.dir)).toMatchObject({ status: 'SUCCEEDED' });
  expect(await completion(held.dir)).toMatchObject({ status: 'CANCELLED', reason: 'it was cancelled' });
  expect(JSON.parse((await lmas(project, ['list', '--json'])).stdout)).toHaveLength(2);
});
