import { describe, expect, test } from 'vitest';
import { runDefinition } from '../../../machines/run/log.ts';
import { DOUBT_MS, nextAskAt, owedSlurmJob } from '../../../machines/run/slurm/owed.ts';
import { mergeTasks, reportOn } from '../../../machines/run/slurm/tasks.ts';
import { EventLog } from '../../../runtime/log/event-log.ts';
import { packagePath } from '../../../runtime/package.ts';
import { viewRun } from '../../../runtime/runs/view.ts';
import { realWorld } from '../../../runtime/system/world.ts';

const stop = { outcome: 'cancelled', reason: 'mine', killAt: 0 };
const endingOf = (tasks, request?) => reportOn(tasks, request, 9).ending;

describe("Slurm's state", () => {
  test.for([
    ['TIMEOUT', 'timeout', 124],
    ['DEADLINE', 'timeout', 124],
    ['CANCELLED', 'cancelled', 130],
    ['NODE_FAIL', 'failed', undefined],
    ['OUT_OF_MEMORY', 'failed', undefined],
    ['PREEMPTED', 'failed', undefined],
  ])('%s is named, and overrules an exit code of 0', ([state, outcome, exitCode]) => {
    const reason = expect.stringContaining(state);
    expect(endingOf([{ state, exitCode: 0, endedAt: 5 }])).toEqual({ outcome, exitCode, reason, endedAt: 5 });
  });

  test.for(['COMPLETING', 'REQUEUED', 'SUSPENDED', 'SPECIAL_EXIT', 'SOME_LATER_STATE'])('%s is no end', (state) => {
    expect(endingOf([{ state }], stop)).toBeUndefined();
  });

  test('stands when the job ended before our cancel reached it', () => {
    expect(endingOf([{ state: 'COMPLETED' }], stop)).toMatchObject({ outcome: 'succeeded' });
    expect(endingOf([{ state: 'CANCELLED' }], stop)).toMatchObject({ outcome: 'cancelled', reason: 'mine' });
  });

  test("of an array's early task is kept after Slurm forgets it, but not after a requeue", () => {
    const { endedTasks } = reportOn(
      [
        { index: '0', state: 'OUT_OF_MEMORY' },
        { index: '1', state: 'RUNNING' },
      ],
      undefined,
      0,
    );
    expect(endingOf(mergeTasks([{ index: '1', state: 'COMPLETED' }], endedTasks))).toMatchObject({
      outcome: 'failed',
      reason: 'its tasks ended as OUT_OF_MEMORY [0], COMPLETED [1]',
    });
    expect(endingOf(mergeTasks([{ index: '0', state: 'PENDING' }], endedTasks))).toBeUndefined();
  });

  test.for([
    ['DependencyNeverSatisfied', ['a', 'b'], true],
    ['PartitionTimeLimit', ['a'], true],
    ['QOSMaxWallDurationPerJobLimit', ['a'], true],
    ['PartitionTimeLimit', ['short', 'long'], false],
    ['QOSMaxJobsPerUserLimit', ['a'], false],
    ['JobHeldUser', ['a'], false],
    ['Resources', ['a'], false],
  ])('PENDING for %s in %j never starts: %s', ([reason, partitions, neverStarts]) => {
    expect(reportOn([{ state: 'PENDING', reason, partitions }], undefined, 0)).toMatchObject({ neverStarts });
  });
});

test('a submission in doubt is LOST only when a late answer from the controller lacks it', () => {
  const state = runDefinition.open({ type: 'run.created', at: 0, on: 'slurm' });
  const submission = { output: 'Socket timed out', at: 0 };
  const owed = (report) =>
    owedSlurmJob(state, { isSubmitting: false, submission, report }, 1e9).map(({ event }) => event);

  expect(owed(undefined)).toEqual([]);
  expect(owed({ askedAt: DOUBT_MS - 1 })).toEqual([]);
  expect(owed({ askedAt: DOUBT_MS, trouble: 'Unable to contact' })).toEqual([]);
  expect(owed({ askedAt: DOUBT_MS, jobId: '7' })).toEqual([{ type: 'run.started', jobId: '7' }]);
  expect(owed({ askedAt: DOUBT_MS })).toMatchObject([
    { outcome: 'lost', reason: expect.stringContaining('timed out') },
  ]);
});

test('questions back off to one a minute', () => {
  const times = [0];
  while (times.length < 10) times.push(nextAskAt(times.at(-1), 0));
  expect(times.map((ms) => ms / 1000)).toEqual([0, 2, 4, 8, 16, 32, 64, 124, 184, 244]);
});

test('the log of a Slurm run in format 1 still opens', () => {
  const log = new EventLog(realWorld, runDefinition, packagePath('fixtures/logs/slurm-never-started'));
  expect(viewRun(log)).toMatchObject({ status: 'FAILED', reason: expect.stringContaining('PartitionConfig') });
});
