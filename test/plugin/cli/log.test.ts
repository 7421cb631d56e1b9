import { appendFileSync, cpSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findWork } from '../../../plugin/commands/work.ts';
import { packagePath } from '../../../runtime/package.ts';
import { startRun } from '../../../runtime/runs/start.ts';
import { findProject } from '../../../runtime/system/project.ts';
import { gitProject, lmas, tempFolder } from '../../support/cli.ts';
import {
  endJobsAfterEach,
  eventsOf,
  HOLD,
  read,
  record,
  release,
  SLEEPER,
  startScript,
  untilUnwatched,
} from '../../support/runs.ts';

endJobsAfterEach();

async function finished(project: string, script = 'true', flags = [], env = {}) {
  const run = await startScript(project, script, flags, { env });
  await untilUnwatched(run.dir);
  return run;
}

test('after a crash, log shows the timeline, what is owed and the command for it, and changes nothing', async () => {
  const project = gitProject();
  const { id, dir } = await startScript(project, `${HOLD}; exit 3`, [], {
    env: { ...SLEEPER, LMAS_CRASH_AT: 'before:run.ended' },
  });
  release(project);
  await untilUnwatched(dir);
  expect(read(dir, 'watcher.log')).toContain('crashing at before:run.ended');
  appendFileSync(join(dir, 'events.jsonl'), '\t{"seq":2,"id');
  const before = [readdirSync(dir), read(dir, 'events.jsonl')];

  const { stdout } = await lmas(project, ['log']);
  expect(stdout).toMatch(
    /\n1 +\d{4}-\d\d-\d\d \d\d:\d\d:\d\d +run\.started +start:\d+ +starting\/waiting → running\/waiting\n/,
  );
  expect(stdout).toMatch(
    new RegExp(
      `Skipped: 1 torn record.*\nNow:  FINALIZING\nOwed: the record of its end.*\nNext: lmas status ${id.replace('+', '\\+')}$`,
    ),
  );
  expect([readdirSync(dir), read(dir, 'events.jsonl')]).toEqual(before);

  await record(project, ['status', id]);
  await untilUnwatched(dir);
  const after = JSON.parse((await lmas(project, ['log', id, '--json'])).stdout);
  expect(after).toMatchObject({
    state: 'failed/stranded',
    torn: 1,
    status: 'FAILED',
    next: `cd ${project} && opencode`,
  });
  expect(after.events[2]).toMatchObject({
    seq: 2,
    type: 'run.ended',
    by: expect.stringMatching(/^status:/),
    before: 'running/waiting',
    after: 'failed/due',
  });
  expect((await lmas(project, ['log', '--at', '1'])).stdout).toMatch(/jobId="\d+"\n\nAs of event 1: running\/waiting$/);
  expect(await lmas(project, ['log', '--at', '99'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('has no event 99'),
  });
});

test('log finds a run that is kept elsewhere, and names a command that finds it too', async () => {
  const project = gitProject();
  const { id, dir } = await startScript(project, HOLD, ['--runs-dir', 'my runs']);
  const ending = `Next: lmas await '${dir}'`;
  expect((await lmas(project, ['log', `my runs/${id}/`])).stdout).toContain(ending);
  expect((await lmas(project, ['log', id], { env: { LMAS_RUNS_DIR: 'my runs' } })).stdout).toContain(ending);
});

test("a stranded wake's next command is one that its own host acts on", async () => {
  const project = gitProject();
  const claude = { CLAUDE_CODE_SESSION_ID: 'abc', LMAS_CLAUDE_NATIVE_GRACE_SECONDS: '0.01' };
  const codex = { CODEX_THREAD_ID: 'def', LMAS_CODEX_BIN: 'false' };
  const runs = await Promise.all([claude, codex].map((env) => startScript(project, 'true', [], { env })));
  const next = async ({ id }) => JSON.parse((await lmas(project, ['log', id, '--json'])).stdout).next;
  await expect.poll(() => next(runs[0])).toBe(`cd ${project} && claude --resume abc`);
  await expect.poll(() => next(runs[1])).toBe(`cat ${runs[1].dir}/resume_prompt.txt`);
});

test('log --follow prints events as they come, and ends with the run', async () => {
  const project = gitProject();
  await startScript(project, HOLD);
  const following = lmas(project, ['log', '--follow', '--json']);
  const types = [];
  for await (const line of following) if (types.push(JSON.parse(line).type) === 2) release(project);
  expect(types).toEqual(['run.created', 'run.started', 'run.ended']);
});

test('a damaged log is read up to the damage, and its text cannot drive the terminal', async () => {
  const project = gitProject();
  const { id, dir } = await finished(project, ': \u001b]0,title\u0007\u009b2J');
  appendFileSync(join(dir, 'events.jsonl'), '\t{"seq":3,"id":"a","at":1,"by":"x","type":"\\u001b[2Jrun.bad"}\n');

  const { stdout } = await lmas(project, ['log', id]);
  expect(stdout).toMatch(
    /running → succeeded\n[\s\S]*Now: {2}DAMAGED .*record 3 .*\nOwed: nothing\nNext: lmas loop cleanup$/,
  );
  expect(stdout.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);

  writeFileSync(join(dir, 'events.jsonl'), '');
  expect((await lmas(project, ['log', id])).stdout).toMatch(
    /Now: {2}EMPTY .*\nOwed: nothing\nNext: lmas loop cleanup$/,
  );
});

test('prune removes old finished runs, and never a live run, an undelivered wake, damage or results', async () => {
  const project = gitProject();
  const [done, stranded, damaged, withResults, live] = await Promise.all([
    finished(project),
    finished(project, 'true', [], SLEEPER),
    finished(project),
    finished(project, 'touch "$LMAS_RUN_DIR/model.pt"'),
    startScript(project, HOLD),
  ]);
  writeFileSync(join(damaged.dir, 'events.jsonl'), 'nonsense\n');
  const prune = async (...flags) => JSON.parse((await lmas(project, ['prune', '--json', ...flags])).stdout);

  expect(await prune()).toEqual({ removed: [], kept: [] });
  const expected = { removed: [done.id], kept: [{ id: withResults.id, reason: expect.stringContaining('model.pt') }] };
  expect(await prune('--older-than', '0', '--dry-run')).toEqual(expected);
  expect(await prune('--older-than', '0')).toEqual(expected);
  expect([done, stranded, damaged, withResults, live].map(({ dir }) => existsSync(dir))).toEqual([
    false,
    true,
    true,
    true,
    true,
  ]);
});

test('prune works from a subfolder outside git, and removes a pointer to a run that is gone', async () => {
  const [project, other] = [tempFolder(), tempFolder()];
  const { id } = await finished(project, 'true', ['--cwd', other], SLEEPER);
  rmSync(other, { recursive: true });
  mkdirSync(join(project, 'src'));
  expect((await lmas(join(project, 'src'), ['prune', '--older-than', '0'])).stdout).toBe(`${id}\nRemoved 1 log.`);
});

test('bare lmas says what waits, what runs and what ended, each with its next command', async () => {
  const project = gitProject();
  expect((await lmas(project, [])).stdout).toContain('Nothing has run');
  const [failed, , live] = await Promise.all([
    finished(project, 'exit 3'),
    finished(project, 'echo trained', [], SLEEPER),
    startScript(project, HOLD),
  ]);

  const sections = (await lmas(project, [])).stdout
    .split('\n\n')
    .map((section) => section.split('\n').map((line) => line.trim()));
  expect(sections).toEqual([
    [
      'Waiting for you',
      'SUCCEEDED  echo trained',
      expect.stringContaining('wake undelivered'),
      `$ cd ${project} && opencode`,
    ],
    ['Running', `RUNNING    ${HOLD}`, expect.stringMatching(/^began \d+s ago$/), `$ lmas await ${live.id}`],
    ['Ended', 'FAILED     exit 3', expect.stringContaining('exit code 3'), `$ lmas status ${failed.id}`],
  ]);

  const watching = lmas(project, ['--watch']);
  for await (const line of watching) {
    if (line.includes('RUNNING')) release(project);
    if (line.includes(`SUCCEEDED  ${HOLD}`)) watching.kill();
  }
  expect((await watching).signal).toBe('SIGTERM');
});

test("bare log shows the user's own latest work, and not a gate that a loop ran later", async () => {
  const cwd = gitProject();
  const start = (id, more = {}) =>
    startRun({ project: findProject(cwd), id, cwd, command: ['true'], env: process.env, ...more });
  const own = await start('lmas_20260101T000001+0000_1_1');
  await start('lmas_20260101T000002+0000_1_1', { metadata: [['loop', 'loop_1']] });
  await start('lmas_20260101T000003+0000_1_1', { format: 2 });
  expect(findWork(findProject(cwd), undefined).log.id).toBe(own.id);
});

test('bare log shows a loop of 0.1.0, and not the job that one of its nodes started', async () => {
  const cwd = gitProject();
  const project = findProject(cwd);
  const loop = join(project.stateDir, 'loops/loop_20260101T000001+0000_1_1');
  cpSync(packagePath('fixtures/logs/loop-every-state'), loop, { recursive: true });
  const start = (id, session) =>
    startRun({
      project,
      id,
      cwd,
      command: ['true'],
      env: process.env,
      handoff: { adapter: 'opencode', session, directory: cwd },
    });
  await start('lmas_20260101T000002+0000_1_1', eventsOf(loop).find(({ role }) => role === 'executor').session);
  expect(findWork(project, undefined).log.dir).toBe(loop);
  const own = await start('lmas_20260101T000003+0000_1_1', 'a chat');
  expect(findWork(project, undefined).log.id).toBe(own.id);
});

test('log and prune leave a newer log as it is, archived or not', async () => {
  const project = gitProject();
  const text = `\t${JSON.stringify({ seq: 0, id: 'a', at: 1, by: 'new', type: 'run.new', format: 3 })}\n`;
  const dirs = ['runs/lmas_1', 'archive/runs/lmas_2'].map((path) => join(project, '.lmas', path));
  for (const dir of dirs) {
    mkdirSync(dir, { recursive: true });
    writeFileSync(join(dir, 'events.jsonl'), text);
  }
  expect((await lmas(project, ['log', 'lmas_1'])).stdout).toMatch(/NEWER_FORMAT .*upgrade lmas/);
  expect((await lmas(project, ['prune', '--older-than', '0'])).stdout).toBe('Removed 0 logs.');
  expect(dirs.map((dir) => read(dir, 'events.jsonl'))).toEqual([text, text]);
});
