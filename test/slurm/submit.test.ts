import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { until } from '../../fixtures/until.ts';
import { lmas, tempFolder } from '../support/cli.ts';
import { eventsOf, read, record } from '../support/runs.ts';
import { completion, killWatcher, submit, useCluster } from '../support/slurm.ts';

const cluster = useCluster();
const runsOf = (project) => {
  const runs = join(project, '.lmas/runs');
  const ids = existsSync(runs) ? readdirSync(runs).filter((name) => !name.startsWith('.')) : [];
  return ids.map((id) => join(runs, id));
};
const jobsOf = async (project) => {
  const rows = (await cluster.run('squeue', '-h', '-t', 'all', '-o', '%i %Z')).split('\n');
  return rows.filter((row) => row.endsWith(project)).map((row) => row.split(' ')[0]);
};
const start = (project, flags, env = {}) =>
  lmas(project, ['start', '--on', 'slurm', ...flags, '--', 'sh', '-c', 'echo ran'], { env });

describe.concurrent('a submission', () => {
  test.for([
    ['--partition=nope', 'Invalid partition name specified'],
    ['--time=soon', 'Invalid --time specification'],
    ['--bogus=1', "sbatch: unrecognized option '--bogus'"],
    ['--wrap=touch made', 'only ask for resources'],
    ['--wra=touch made', 'only ask for resources'],
    ['-o made', 'only ask for resources'],
  ])('with %s is refused in one line, and leaves nothing', async ([option, reason], { expect }) => {
    const project = tempFolder();
    const { exitCode, stdout, stderr } = await start(project, ['--sbatch', option]);
    expect({ exitCode, stdout, stderr }).toEqual({
      exitCode: 2,
      stdout: '',
      stderr: expect.stringMatching(/^lmas: .*$/),
    });
    expect(stderr).toContain(reason);
    expect([...runsOf(project), ...(await jobsOf(project))]).toEqual([]);
  });

  test('of a batch script is refused until its options are given, as Slurm would not read them', async ({ expect }) => {
    const project = tempFolder();
    writeFileSync(join(project, 'train.sh'), '#!/bin/sh\n#SBATCH --cpus-per-task=2\necho $SLURM_CPUS_PER_TASK\n', {
      mode: 0o755,
    });
    for (const command of [['./train.sh'], ['bash', '-lc', 'sh train.sh 5'], ['sbatch', '--hold', 'train.sh']]) {
      const refusal = await lmas(project, ['start', '--on', 'slurm', '--', ...command]);
      expect(refusal).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('each option with --sbatch') });
    }
    const { dir } = await submit(project, './train.sh', ['--cpus-per-task=2']);
    await completion(dir);
    expect(read(dir, 'stdout.log')).toBe('2\n');
  });

  test('cut short before sbatch is LOST, and is not made later', async ({ expect }) => {
    const project = tempFolder();
    expect(await start(project, [], { LMAS_CRASH_AT: 'before:launch' })).toMatchObject({ signal: 'SIGKILL' });
    expect(await completion(runsOf(project)[0])).toMatchObject({
      status: 'LOST',
      reason: expect.stringContaining('never ran'),
    });
    expect(await jobsOf(project)).toEqual([]);
  });

  test('cut short after sbatch is followed to its end, with no further command', async ({ expect }) => {
    const project = tempFolder();
    expect(await start(project, [], { LMAS_CRASH_AT: 'after:launch' })).toMatchObject({ signal: 'SIGKILL' });
    const [dir] = runsOf(project);
    expect(await completion(dir)).toMatchObject({ status: 'SUCCEEDED' });
    expect(await jobsOf(project)).toEqual([eventsOf(dir)[1].jobId]);
    expect(read(dir, 'stdout.log')).toBe('ran\n');
  });

  test("whose answer was lost is found in Slurm's queue", async ({ expect }) => {
    const project = tempFolder();
    expect(await start(project, ['--sbatch=--hold'], { LMAS_CRASH_AT: 'after:launch' })).toMatchObject({
      signal: 'SIGKILL',
    });
    await killWatcher(project);
    const [dir] = runsOf(project);
    // As if sbatch had died too, after the controller took the job.
    writeFileSync(join(dir, 'events.jsonl'), `\t${JSON.stringify(eventsOf(dir)[0])}\n`);
    writeFileSync(join(dir, 'job/submission'), '');
    rmSync(join(dir, 'job/slurm.json'), { force: true });

    await record(project, ['status', dir]);
    const { jobId } = await until('its id', () => eventsOf(dir)[1]);
    await cluster.run('scontrol', 'release', jobId);
    expect(await completion(dir)).toMatchObject({ status: 'SUCCEEDED' });
    expect(await jobsOf(project)).toEqual([jobId]);
  });
});
