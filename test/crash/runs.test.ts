import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runStore } from '../../runtime/runs/store.ts';
import { viewRun } from '../../runtime/runs/view.ts';
import { FifoToken } from '../../runtime/system/process/liveness.ts';
import { findProject } from '../../runtime/system/project.ts';
import { gitProject, lmas } from '../support/cli.ts';
import {
  eventTypes,
  HOLD,
  isAlive,
  parseRecord,
  read,
  release,
  SLEEPER,
  startScript,
  untilExists,
  untilUnwatched,
  wakesOnReopening,
  webhook,
} from '../support/runs.ts';

// LMAS_CRASH_AT kills whichever lmas process reaches that point. The watcher inherits it from `lmas start`.
// The hosts' own gaps, around sending a wake, are in test/hosts/wake-restart.test.ts.

const JOB = 'echo ran >> ran';

test.each([
  ['before:launch', 'LOST', ''],
  ['after:launch', 'FAILED', 'ran\n'],
  ['before:publish', 'FAILED', 'ran\n'],
  ['after:publish', 'FAILED', 'ran\n'],
  ['before:run.ended', 'FAILED', 'ran\n'],
  ['after:run.ended', 'FAILED', 'ran\n'],
  ['before:wake', 'FAILED', 'ran\n'],
  ['after:wake', 'FAILED', 'ran\n'],
  ['before:notify', 'FAILED', 'ran\n'],
  ['after:notify', 'FAILED', 'ran\n'],
])('killed %s, the run is %s, ran at most once and wakes once', async (point, status, ran) => {
  const project = gitProject();
  const hook = await webhook();
  const env = { ...SLEEPER, LMAS_CRASH_AT: point };
  const { stderr } = await lmas(project, ['start', '--notify', hook.url, '--', 'sh', '-c', `${JOB}; ${HOLD}; exit 3`], {
    env,
  });
  release(project);
  await untilUnwatched(join(project, '.lmas'));
  const { dir } = runStore(findProject(project)).unfinished()[0];
  expect(stderr + read(dir, 'watcher.log')).toContain(`crashing at ${point}`);

  const { log, wakes } = await wakesOnReopening(project);
  expect(wakes).toEqual([status]);
  expect(existsSync(join(project, 'ran')) ? read(project, 'ran') : '').toBe(ran);
  expect(parseRecord(read(log.dir, 'completion_event.txt')).status).toBe(status);
  // A webhook is posted at most once, so the gap just before the post loses it.
  expect(hook.posts).toHaveLength(point === 'before:notify' ? 0 : 1);
  expect(readdirSync(log.dir)).not.toContain('notify_url.txt');
  expect(runStore(findProject(project)).unfinishedIds()).toEqual([]);
});

test.each(['before:terminate', 'after:terminate', 'before:kill', 'after:kill'])(
  'a cancel killed %s is finished by the next process',
  async (point) => {
    const project = gitProject();
    const { id, dir } = await startScript(project, `trap '' TERM; ${JOB}; echo $$ > pid; touch ready; ${HOLD}`, [], {
      env: SLEEPER,
    });
    await untilExists(project, 'ready');
    const { signal } = await lmas(project, ['cancel', '--grace', '0', id], { env: { LMAS_CRASH_AT: point } });
    expect(signal).toBe('SIGKILL');

    const { log, wakes } = await wakesOnReopening(project);
    expect([wakes, viewRun(log).status, isAlive(Number(read(project, 'pid')))]).toEqual([
      ['CANCELLED'],
      'CANCELLED',
      false,
    ]);
    expect(eventTypes(dir).filter((type) => type.startsWith('run.'))).toEqual([
      'run.created',
      'run.started',
      'run.stopping',
      'run.ended',
    ]);
    expect(read(project, 'ran')).toBe('ran\n');
  },
);

test('when the machine goes down with the job, the run is LOST, is not run again, and wakes once', async () => {
  const project = gitProject();
  const { shim } = await startScript(project, `${JOB}; touch ready; ${HOLD}`, [], { env: SLEEPER });
  await untilExists(project, 'ready');
  process.kill(-shim, 'SIGKILL');
  // The index is only derived, and may not have reached the disk.
  execFileSync('sh', ['-c', 'rm .lmas/runs/.unfinished/*'], { cwd: project });

  expect((await wakesOnReopening(project)).wakes).toEqual(['LOST']);
  expect(read(project, 'ran')).toBe('ran\n');
});

test('a run that its job deletes is back at the end, with its result and output, and wakes once', async () => {
  const project = gitProject();
  const { dir } = await startScript(project, `echo before; ${HOLD}; git clean -ffdxq; echo after; exit 3`, [], {
    env: SLEEPER,
  });
  release(project);
  await untilUnwatched(dir);

  const { log, wakes } = await wakesOnReopening(project);
  expect([wakes, viewRun(log).exitCode, read(dir, 'stdout.log')]).toEqual([['FAILED'], 3, 'before\nafter\n']);
  expect(execFileSync('git', ['status', '--porcelain'], { cwd: project, encoding: 'utf8' })).toBe('');
});

test('a project that is deleted while its job runs stays deleted', async () => {
  const project = gitProject();
  const { dir } = await startScript(project, `${HOLD}; rm -rf "$PWD"`, [], { env: SLEEPER });
  release(project);
  await untilUnwatched(dir);
  expect(existsSync(project)).toBe(false);
});

test('a wake is left to the process that its session is open in, for as long as that lives', async () => {
  const project = gitProject();
  const home = new FifoToken();
  const { dir } = await startScript(project, 'true', [], { env: { ...SLEEPER, LMAS_OPENCODE_HOME: home.announce() } });
  await untilUnwatched(dir);

  expect((await wakesOnReopening(project)).wakes).toEqual([]);
  home.withdraw();
  expect((await wakesOnReopening(project)).wakes).toEqual(['SUCCEEDED']);
});
