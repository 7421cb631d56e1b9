import { describe, expect, test } from 'vitest';
import { until } from '../../fixtures/until.ts';
import { tempFolder } from '../support/cli.ts';
import { HOLD, record } from '../support/runs.ts';
import { killWatcher, submit, untilPrinted, useCluster } from '../support/slurm.ts';

const FORGETFUL = 'MinJobAge=2';

/** Ends five jobs while no watcher lives, and asks how they ended once the controller has forgotten them. */
async function forgottenEndings(cluster) {
  const project = tempFolder();
  const jobs = {
    succeeded: await submit(project, 'true', ['--hold']),
    failed: await submit(project, 'exit 3', ['--hold']),
    array: await submit(project, 'exit $SLURM_ARRAY_TASK_ID', ['--hold', '--array=0-1']),
    cancelledRunning: await submit(project, `trap 'sleep 1; exit 0' TERM; echo ready; ${HOLD}`),
    cancelledPending: await submit(project, 'true', ['--hold']),
  };
  await untilPrinted(jobs.cancelledRunning.dir, 'ready');
  await killWatcher(project);
  await cluster.run('scontrol', 'release', [jobs.succeeded, jobs.failed, jobs.array].map(({ jobId }) => jobId).join());
  await cluster.run('scancel', jobs.cancelledRunning.jobId, jobs.cancelledPending.jobId);
  await until('Slurm to forget', async () => (await cluster.run('squeue', '-h', '-t', 'all')) === '');

  const endings = {};
  for (const [name, { id }] of Object.entries(jobs)) {
    const { status, exit_code, reason = '' } = await record(project, ['await', id]);
    endings[name] = `${status} ${exit_code} ${reason}`.trim();
  }
  return endings;
}

const ORDINARY = {
  succeeded: 'SUCCEEDED 0',
  failed: 'FAILED 3',
  array: 'FAILED 1 its tasks ended as COMPLETED [0], FAILED [1]',
};

describe('with no accounting', () => {
  const cluster = useCluster(() => [FORGETFUL]);

  test('a forgotten job is settled from its exit file, and a trapped TERM is no success', async () => {
    expect(await forgottenEndings(cluster)).toEqual({
      ...ORDINARY,
      cancelledRunning: 'FAILED  Slurm stopped it, and has since forgotten why',
      cancelledPending: 'LOST  Slurm has forgotten it, and it left no exit code',
    });
  });
});

describe('with a job completion log', () => {
  const cluster = useCluster((dir) => [FORGETFUL, 'JobCompType=jobcomp/filetxt', `JobCompLoc=${dir}/completed.txt`]);

  test('a forgotten job is settled from sacct', async () => {
    const cancelled = 'CANCELLED 130 it was cancelled outside lmas (Slurm state CANCELLED)';
    expect(await forgottenEndings(cluster)).toEqual({
      ...ORDINARY,
      cancelledRunning: cancelled,
      cancelledPending: cancelled,
    });
  });
});
