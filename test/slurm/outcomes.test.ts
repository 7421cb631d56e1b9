import { mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { until } from '../../fixtures/until.ts';
import { tempFolder } from '../support/cli.ts';
import { eventTypes, HOLD, parseRecord, read, record, release } from '../support/runs.ts';
import { completion, submit, untilPrinted, useCluster } from '../support/slurm.ts';

const cluster = useCluster();
const stateOf = (jobId) => cluster.run('squeue', '-h', '-t', 'all', '-j', jobId, '-o', '%T');

describe.concurrent('a job on Slurm', () => {
  // First, since Slurm takes up to 90 s to enforce its shortest limit.
  test('that reaches its time limit is TIMEOUT, even if it then exits with 0', async ({ expect }) => {
    const job = await submit(tempFolder(), `trap 'exit 0' TERM; sleep 600 & wait`, [], ['--timeout', '5s']);
    expect(await completion(job.dir)).toMatchObject({
      status: 'TIMEOUT',
      exit_code: '124',
      reason: expect.stringContaining('Slurm state TIMEOUT'),
    });
  });

  test("succeeds with the caller's words, environment, folder and umask", async ({ expect }) => {
    const project = join(tempFolder(), `it's 100%j é`);
    mkdirSync(project);
    const words = ['', ':', 'a\r\n#SBATCH --hold', `'"$HOME`, '--wrap=x'];
    const script =
      'printf "[%s]" "$@" "$PWD" "$LMAS_RUN_ID" "$SLURM_JOB_ID" "$(printenv GREETING)"; hi; echo oops >&2; touch made';
    const env = {
      GREETING: 'a\nb',
      'BASH_FUNC_hi%%': '() { echo hello; }',
      SBATCH_WAIT: '1',
      SQUEUE_PARTITION: 'both',
    };
    const handoff = await record(project, ['start', '--on', 'slurm', '--', 'bash', '-c', script, 'job', ...words], {
      env,
    });

    expect(await record(project, ['await', handoff.run_id])).toMatchObject({ status: 'SUCCEEDED', exit_code: '0' });
    const seen = [...words, project, handoff.run_id, handoff.pid_or_job_id, 'a\nb'];
    expect(read(handoff.stdout)).toBe(`${seen.map((word) => `[${word}]`).join('')}hello\n`);
    expect(read(handoff.stderr)).toBe('oops\n');
    expect(statSync(join(project, 'made')).mode & 0o777).toBe(0o666 & ~process.umask());
    expect(read(handoff.metadata)).toContain(`launcher=slurm\nslurm_job_id=${handoff.pid_or_job_id}\n`);
    expect(eventTypes(join(handoff.stdout, '..'))).toEqual(['run.created', 'run.started', 'run.ended']);
  });

  test.for([
    ['exit 3', '3'],
    ['kill -KILL $$', '137'],
    ['exec no-such-program', '127'],
  ])('that runs `%s` fails with %s', async ([script, code], { expect }) => {
    const job = await submit(tempFolder(), script);
    expect(await completion(job.dir)).toMatchObject({ status: 'FAILED', exit_code: code });
  });

  test("shows as PENDING with Slurm's reason, and can be cancelled there", async ({ expect }) => {
    const project = tempFolder();
    const job = await submit(project, 'echo ran', ['--hold']);
    const pending = { status: 'PENDING', slurm_state: 'PENDING', slurm_reason: expect.stringMatching(/^JobHeld/) };
    await expect.poll(() => record(project, ['status', job.id])).toMatchObject({ ...pending, slurm_job_id: job.jobId });

    const answer = await record(project, ['cancel', '--reason', 'wrong data', job.id]);
    expect(answer).toMatchObject({ status: 'CANCELLED', exit_code: '130' });
    expect(await stateOf(job.jobId)).toBe('CANCELLED');
    expect(parseRecord(read(answer.completion_event))).toMatchObject({ status: 'CANCELLED', reason: 'wrong data' });
    expect(read(job.dir, 'stdout.log')).toBe('');
  });

  test('is cancelled while running, with time to save, and has ended when cancel returns', async ({ expect }) => {
    const project = tempFolder();
    const job = await submit(project, `trap 'sleep 1; echo saved; exit 0' TERM; echo ready; ${HOLD}`);
    await untilPrinted(job.dir, 'ready');
    await expect.poll(() => record(project, ['status', job.id])).toMatchObject({ status: 'RUNNING' });

    expect(await record(project, ['cancel', job.id])).toMatchObject({ status: 'CANCELLED' });
    expect(await stateOf(job.jobId)).toBe('CANCELLED');
    expect(read(job.dir, 'stdout.log')).toBe('ready\nsaved\n');
    expect(eventTypes(job.dir)).toEqual(['run.created', 'run.started', 'run.stopping', 'run.ended']);
  });

  test('that someone else cancels is reported as such', async ({ expect }) => {
    const job = await submit(tempFolder(), `echo ready; ${HOLD}`);
    await untilPrinted(job.dir, 'ready');
    await cluster.run('scancel', job.jobId);
    expect(await completion(job.dir)).toMatchObject({
      status: 'CANCELLED',
      reason: 'it was cancelled outside lmas (Slurm state CANCELLED)',
    });
  });

  test('that is requeued goes on, and keeps its earlier output', async ({ expect }) => {
    const project = tempFolder();
    const job = await submit(project, `echo "attempt \${SLURM_RESTART_COUNT:-0}"; ${HOLD}`);
    await untilPrinted(job.dir, 'attempt 0');
    await cluster.run('scontrol', 'requeue', job.jobId);
    await untilPrinted(job.dir, 'attempt 1');
    await expect
      .poll(() => record(project, ['status', job.id]))
      .toMatchObject({ status: 'RUNNING', slurm_restarts: '1' });

    release(project);
    expect(await completion(job.dir)).toMatchObject({ status: 'SUCCEEDED' });
    expect(read(job.dir, 'stdout.log')).toBe('attempt 0\nattempt 1\n');
  });

  test('whose node fails says so', async ({ expect }) => {
    const job = await submit(tempFolder(), `echo ready; ${HOLD}`, ['-p both', '--nodelist=n2', '--no-requeue']);
    await untilPrinted(job.dir, 'ready');
    await cluster.run('scontrol', 'update', 'NodeName=n2', 'State=DOWN', 'Reason=test');
    expect(await completion(job.dir)).toMatchObject({
      status: 'FAILED',
      reason: 'its node failed (Slurm state NODE_FAIL)',
    });
  });

  test('that is an array ends with its last task, and names those that failed', async ({ expect }) => {
    const project = tempFolder();
    const script = `echo "task $SLURM_ARRAY_TASK_ID"; case $SLURM_ARRAY_TASK_ID in 0) ${HOLD};; 1) exit 5;; esac`;
    const job = await submit(project, script, ['--array=0-2']);
    await expect
      .poll(() => record(project, ['status', job.id]))
      .toMatchObject({ status: 'RUNNING', slurm_state: 'RUNNING [0], FAILED [1], COMPLETED [2]' });

    release(project);
    expect(await completion(job.dir)).toMatchObject({
      status: 'FAILED',
      exit_code: '5',
      reason: 'its tasks ended as COMPLETED [0, 2], FAILED [1]',
    });
    expect(read(job.dir, 'stdout.2.log')).toBe('task 2\n');
    expect(read(job.dir, 'stdout.log').match(/^task \d$/gm)).toEqual(['task 0', 'task 2', 'task 1']);
  });

  test('that is an array is cancelled whole', async ({ expect }) => {
    const project = tempFolder();
    const job = await submit(project, `touch started; ${HOLD}`, ['--array=0-9%1']);
    await until('the first task', () => statSync(join(project, 'started'), { throwIfNoEntry: false }));
    expect(await record(project, ['cancel', job.id])).toMatchObject({ status: 'CANCELLED' });
    expect(await stateOf(job.jobId)).toMatch(/^(CANCELLED\s*)+$/);
  });

  test('that can never start is reported, and taken off the queue', async ({ expect }) => {
    const project = tempFolder();
    const failing = await submit(project, 'exit 1');
    const waits = { DependencyNeverSatisfied: `--dependency=afterok:${failing.jobId}`, PartitionConfig: '-c 500' };
    for (const [why, option] of Object.entries(waits)) {
      const job = await submit(project, 'true', [option]);
      expect(await completion(job.dir)).toMatchObject({ status: 'FAILED', reason: expect.stringContaining(why) });
      expect(await stateOf(job.jobId)).toBe('CANCELLED');
    }
  });

  test('gets the signal that Slurm sends to its batch script', async ({ expect }) => {
    const script = `trap 'echo checkpoint; exit 7' USR1; echo ready; ${HOLD}`;
    const job = await submit(tempFolder(), script, ['--signal=B:USR1@60', '--time=60']);
    await untilPrinted(job.dir, 'ready');
    await cluster.run('scancel', '--batch', '--signal=USR1', job.jobId);
    expect(await completion(job.dir)).toMatchObject({ status: 'FAILED', exit_code: '7' });
    expect(read(job.dir, 'stdout.log')).toBe('ready\ncheckpoint\n');
  });
});
