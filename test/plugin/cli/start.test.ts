import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { BIN, gitProject, lmas, tempFolder } from '../../support/cli.ts';
import {
  endJobsAfterEach,
  HOLD,
  parseRecord,
  read,
  record,
  startScript,
  untilExists,
  untilUnwatched,
  webhook,
} from '../../support/runs.ts';

endJobsAfterEach();

const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\+09:00$/;

test('a run leaves the documented records and files, with nobody asking', async () => {
  const project = gitProject();
  const flags = ['--metadata', 'lr=3e-4=x', '--artifacts-dir', 'out'];
  const { id, dir, handoff } = await startScript(project, 'echo out; echo err >&2; exit 3', flags, {
    env: { TZ: 'Asia/Tokyo' },
  });
  await untilExists(dir, 'completion_event.txt');

  expect(id).toMatch(/^lmas_\d{8}T\d{6}\+0900_\d+_\d+$/);
  expect(dir).toBe(join(project, '.lmas/runs', id));
  const shared = [
    ['cwd', project],
    ['command', `'sh' '-c' 'echo out; echo err >&2; exit 3'`],
  ];
  const outputs = [
    ['stdout', `${dir}/stdout.log`],
    ['stderr', `${dir}/stderr.log`],
    ['metadata', `${dir}/metadata.txt`],
    ['artifacts_dir', 'out'],
  ];
  expect(Object.entries(handoff)).toEqual([
    ['header', 'LMAS_HANDOFF v1'],
    ['run_id', id],
    ['status', 'STARTED'],
    ...shared,
    ['pid_or_job_id', expect.stringMatching(/^\d+$/)],
    ...outputs,
    ['started_at', expect.stringMatching(TIME)],
    ['resume_instruction', expect.stringContaining(`lmas await ${id}`)],
  ]);
  expect(parseRecord(read(dir, 'handoff.txt'))).toEqual(handoff);
  expect(Object.entries(parseRecord(read(dir, 'completion_event.txt')))).toEqual([
    ['header', 'LMAS_COMPLETION_EVENT v1'],
    ['run_id', id],
    ['status', 'FAILED'],
    ['exit_code', '3'],
    ...shared,
    ...outputs,
    ['finished_at', expect.stringMatching(TIME)],
  ]);
  const [sentence, event, steps] = read(dir, 'resume_prompt.txt').split('\n\n');
  expect(sentence).toMatch(/^Background job .* FAILED after .*\.$/);
  expect(`${event}\n`).toBe(read(dir, 'completion_event.txt'));
  expect(steps).toMatch(/^Next steps:\n1\. .*\n2\. .*\n3\. .*\n4\. .*\n$/);
  expect(read(dir, 'metadata.txt')).toMatch(/^run_id=.*\nadapter=noop\n[\s\S]*\nlr=3e-4=x\nfinished_epoch=\d+\n$/);
  expect([read(dir, 'stdout.log'), read(dir, 'stderr.log')]).toEqual(['out\n', 'err\n']);
});

test("our files are private and ignored by git, and the job's get the user's usual mode", async () => {
  const project = gitProject();
  const { stdout } = await execa(
    'sh',
    ['-c', 'umask 002; "$@"', 'sh', process.execPath, BIN, 'start', '--', 'touch', 'checkpoint'],
    { cwd: project },
  );
  const dir = join(parseRecord(stdout).stdout, '..');
  await untilExists(dir, 'completion_event.txt');

  const mode = (...path) => statSync(join(...path)).mode & 0o777;
  expect(mode(project, 'checkpoint')).toBe(0o664);
  expect([mode(project, '.lmas'), mode(dir)]).toEqual([0o700, 0o700]);
  const files = readdirSync(dir).filter((name) => name !== 'job');
  expect(new Set(files.map((name) => mode(dir, name)))).toEqual(new Set([0o600]));
  expect(execFileSync('git', ['status', '--porcelain'], { cwd: project, encoding: 'utf8' })).toBe('?? checkpoint\n');
});

test('arguments, paths and the environment reach the job unchanged', async () => {
  const project = join(tempFolder(), `it's "a" 作業 $HOME\nlr=1`);
  mkdirSync(project);
  const program = join(project, 'show.cjs');
  writeFileSync(program, `#!${process.execPath}\nconsole.log(JSON.stringify([process.argv.slice(2), process.env]))`, {
    mode: 0o755,
  });
  const words = ["it's", '"$(touch x)"', 'two\nlines', '', '--cwd', 'é 猫', 'x'.repeat(100_000)];
  const env = { 'dotted.name': "a'b $c", 'BASH_FUNC_module%%': '() { :\n}', d: 'mine' };

  const { run_id, command } = await record(project, ['start', '--', program, ...words], { env });
  expect(await record(project, ['await', run_id])).toMatchObject({ status: 'SUCCEEDED' });

  const dir = join(project, '.lmas/runs', run_id);
  const [args, seen] = JSON.parse(read(dir, 'stdout.log'));
  expect(args).toEqual(words);
  expect(seen).toMatchObject({ ...env, PWD: project, LMAS_RUN_ID: run_id, LMAS_RUN_DIR: dir });
  expect(
    Object.keys(seen)
      .filter((name) => /^lmas_/i.test(name))
      .sort(),
  ).toEqual(['LMAS_RUN_DIR', 'LMAS_RUN_ID']);
  expect(command).toContain(String.raw`'it'\''s' '"$(touch x)"' 'two lines' ''`);
});

test.each([
  [['no-such-program'], '127'],
  [['sh', '-c', 'kill -KILL $$'], '137'],
  [['sh', '-c', 'kill 0'], '143'],
])('%j fails with %s', async (command, exit_code) => {
  const project = gitProject();
  const { run_id } = await record(project, ['start', '--', ...command]);
  expect(await record(project, ['await', run_id])).toMatchObject({ status: 'FAILED', exit_code });
});

test('jobs started at the same instant in a new project are all recorded', async () => {
  const project = gitProject();
  const env = { HOME: tempFolder() };
  const runs = await Promise.all([1, 2, 3, 4].map(() => startScript(project, 'true', [], { env })));
  for (const { dir } of runs) await untilExists(dir, 'completion_event.txt');
  const listed = JSON.parse((await lmas(project, ['list', '--json'], { env })).stdout);
  expect(listed.map((run) => [run.run_id, run.status])).toEqual(runs.map(({ id }) => [id, 'SUCCEEDED']).sort());
});

test("--cwd uses that folder's project, and --runs-dir is relative to it", async () => {
  const [here, there] = [gitProject(), gitProject()];
  const plain = await startScript(here, 'pwd', ['--cwd', there]);
  const moved = await startScript(here, 'true', ['--cwd', there, '--runs-dir', 'jobs']);

  expect([plain.dir, moved.dir]).toEqual([join(there, '.lmas/runs', plain.id), join(there, 'jobs', moved.id)]);
  expect(await record(there, ['await', moved.id], { env: { LMAS_RUNS_DIR: 'jobs' } })).toMatchObject({
    status: 'SUCCEEDED',
  });
  await record(here, ['await', plain.dir]);
  expect(read(plain.dir, 'stdout.log')).toBe(`${there}\n`);
  expect(existsSync(join(here, '.lmas'))).toBe(false);
});

test.each([200, 500])('--notify posts once, with no output, and keeps the URL nowhere (HTTP %d)', async (status) => {
  const project = gitProject();
  const hook = await webhook(status);
  writeFileSync(join(project, 'data'), 'private output');
  const { id, dir } = await startScript(project, 'cat data', [
    '--notify',
    `${hook.url.replace('//', '//me:pw@')}/T0KEN`,
  ]);
  await untilUnwatched(dir);

  expect(await record(project, ['status', id])).toMatchObject({ status: 'SUCCEEDED', notify_log: `${dir}/notify.log` });
  expect(hook.posts).toMatchObject([
    {
      url: '/T0KEN',
      body: read(dir, 'resume_prompt.txt'),
      headers: { 'content-type': 'text/plain; charset=utf-8', authorization: `Basic ${btoa('me:pw')}` },
    },
  ]);
  expect(hook.posts[0].body).not.toContain('private output');
  expect(read(dir, 'notify.log')).toContain(`HTTP ${status}`);
  const files = readdirSync(dir).filter((name) => name !== 'job');
  expect(files.filter((name) => /T0KEN|127\.0\.0\.1/.test(read(dir, name)))).toEqual([]);
});

test.each([
  [['--cwd', 'missing', '--', 'true'], /no folder .*missing\. Create it/],
  [['--adapter', 'emacs', '--', 'true'], /no adapter "emacs"\. Use one of noop/],
  [['--timeout', 'soon', '--', 'true'], /'soon' is invalid\. Write a duration/],
  [['--timeout', '0', '--', 'true'], /Leave --timeout out/],
  [['--notify', 'ftp://T0KEN', '--', 'true'], /^lmas: The notification URL is not an http or https URL\. Correct/],
  [['--metadata', 'lr', '--', 'true'], /KEY=VALUE/],
  [['sleep', '5', '--timeout', '1h'], /must follow "--"/],
  [[], /missing required argument/],
])('start %j is refused in one line, and writes nothing', async (args, message) => {
  const project = gitProject();
  const { exitCode, stdout, stderr } = await lmas(project, ['start', ...args]);
  expect({ exitCode, stdout, stderr }).toEqual({ exitCode: 2, stdout: '', stderr: expect.stringMatching(message) });
  expect(stderr).toMatch(/^lmas: [^\n]+$/);
  expect(readdirSync(project)).toEqual(['.git']);
});

test('with no room for the first record, nothing runs and no run is left', async () => {
  const project = gitProject();
  await untilUnwatched((await startScript(project, 'true')).dir);
  // A limit on file size cuts a write short just as a full disk does.
  const limited = ['-c', 'ulimit -f 1; "$@"', 'sh', process.execPath, BIN];
  const { exitCode, stderr } = await execa('sh', [...limited, 'start', '--', 'touch', 'ran', './'.repeat(600)], {
    cwd: project,
    reject: false,
  });

  expect({ exitCode, stderr }).toEqual({
    exitCode: 2,
    stderr: expect.stringMatching(/^lmas: The disk is full: .* Free some space[^\n]+$/),
  });
  expect(readdirSync(join(project, '.lmas/runs')).filter((name) => name.startsWith('lmas_'))).toHaveLength(1);
  expect(existsSync(join(project, 'ran'))).toBe(false);
});

test("a preload in the job's NODE_OPTIONS reaches the job, and stops no watcher", async () => {
  const project = gitProject();
  writeFileSync(join(project, 'preload.cjs'), '');
  const env = { NODE_OPTIONS: '--require ./preload.cjs' };
  const ends = await startScript(project, 'echo "$NODE_OPTIONS"', [], { env });
  const timesOut = await startScript(project, HOLD, ['--timeout', '1ms'], { env });
  for (const { dir } of [ends, timesOut]) await untilExists(dir, 'completion_event.txt');
  expect(read(ends.dir, 'stdout.log')).toBe(`${env.NODE_OPTIONS}\n`);
  expect(read(ends.dir, 'watcher.log') + read(timesOut.dir, 'watcher.log')).not.toContain('preload');
});

test('a state folder that cannot be made, and a current folder that is gone, each say what to do', async () => {
  const project = gitProject();
  writeFileSync(join(project, '.lmas'), '');
  expect((await lmas(project, ['start', '--', 'true'])).stderr).toMatch(/^lmas: Cannot make .*LMAS_STATE_DIR.*$/);

  const script = ['-c', 'rmdir "$PWD" && exec "$@" list', 'sh', process.execPath, BIN];
  const { stderr } = await execa('sh', script, { cwd: tempFolder(), reject: false });
  expect(stderr).toBe('lmas: The current folder is gone. Change to another.');
});

test("a session's running command is not started again, unless with other variables", async () => {
  const project = gitProject();
  const session = { LMAS_OPENCODE_SESSION_ID: 'ses_1', LMAS_OPENCODE_MAJOR: '1' };
  const startWith = (env) => startScript(project, HOLD, [], { env: { ...session, ...env } });
  const first = await startWith({ SEED: '1' });

  expect((await startWith({ SEED: '2' })).id).not.toBe(first.id);
  expect((await startWith({ SEED: '1', OLDPWD: '/' })).handoff).toMatchObject({
    run_id: first.id,
    warning: expect.stringContaining('already running'),
  });
});

test('an argument that is not UTF-8 is refused, rather than changed', async () => {
  const project = gitProject();
  const script = ['-c', String.raw`exec "$@" start -- touch "$(printf 'caf\351')"`, 'sh', process.execPath, BIN];
  expect(await execa('sh', script, { cwd: project, reject: false })).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('is not UTF-8'),
  });
  expect(readdirSync(project)).toEqual(['.git']);
});

test('--service tells the agent to go on, and holds no session', async () => {
  const project = gitProject();
  const env = { LMAS_OPENCODE_SESSION_ID: 'ses_1', LMAS_OPENCODE_MAJOR: '1' };
  const { id, handoff } = await startScript(project, HOLD, ['--service'], { env });
  expect(handoff.resume_instruction).toContain('Go on working');
  expect(await record(project, ['status', id])).not.toHaveProperty('wake');
  expect((await lmas(project, [])).stdout).toContain('a service, which nobody waits for');
});
