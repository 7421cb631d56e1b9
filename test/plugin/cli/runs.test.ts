import { appendFileSync, cpSync, existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { BIN, gitProject, lmas, tempFolder } from '../../support/cli.ts';
import {
  endJobsAfterEach,
  HOLD,
  read,
  record,
  release,
  startScript,
  untilExists,
  untilUnwatched,
} from '../../support/runs.ts';

endJobsAfterEach();

test.each([
  ['a repository', gitProject],
  ['a plain folder', tempFolder],
])('status and await find a run by a prefix, from a subfolder of %s', async (_, makeProject) => {
  const project = makeProject();
  const subfolder = join(project, 'src/deep');
  mkdirSync(subfolder, { recursive: true });
  const progress = String.raw`printf 'epoch 1\n\033[31mepoch 2\n' > "$LMAS_RUN_DIR/progress.txt"; touch ready`;
  const { id, dir } = await startScript(project, `${progress}; ${HOLD}`);
  await untilExists(project, 'ready');

  const status = await record(subfolder, ['status', 'lmas_2']);
  expect(status).toMatchObject({
    header: 'LMAS_STATUS v1',
    run_id: id,
    status: 'RUNNING',
    run_dir: dir,
    progress: 'epoch 2',
  });
  const waiters = [record(subfolder, ['await', id]), record(project, ['await', id.split('_').at(-1)])];
  release(project);
  const event = { header: 'LMAS_COMPLETION_EVENT v1', run_id: id, status: 'SUCCEEDED', exit_code: '0' };
  expect(await Promise.all(waiters)).toMatchObject([event, event]);
});

test('outside git, new work belongs to its own folder, whatever was run above it', async () => {
  const above = tempFolder();
  mkdirSync(join(above, 'new'));
  await startScript(above, 'true');
  const { id, dir } = await startScript(join(above, 'new'), 'true');
  expect(dir).toBe(join(above, 'new/.lmas/runs', id));
});

test('list is tab-separated in a pipe, whatever the command holds', async () => {
  const project = gitProject();
  const header = 'run_id\tstatus\texit_code\telapsed_seconds\tcommand\trun_dir';
  expect((await lmas(project, ['list'])).stdout).toBe(header);
  expect(existsSync(join(project, '.lmas'))).toBe(false);

  const { id, dir } = await startScript(project, `exit 4\t\n\u001b[2J${'x'.repeat(200)}`);
  await untilUnwatched(dir);
  const [first, row, ...rest] = (await lmas(project, ['list'])).stdout.split('\n');
  expect([first, rest]).toEqual([header, []]);
  expect(row.split('\t')).toEqual([
    id,
    'FAILED',
    '4',
    expect.stringMatching(/^\d+$/),
    expect.stringMatching(/^'sh' '-c' 'exit 4 {2}x{60,80}…$/),
    dir,
  ]);
});

test('deleting every derived file changes no answer', async () => {
  const project = gitProject();
  const { id, dir } = await startScript(project, 'exit 7');
  await untilUnwatched(dir);
  const answers = async () => [
    (await lmas(project, ['list'])).stdout,
    await record(project, ['status', id]),
    read(dir, 'completion_event.txt'),
  ];
  const before = await answers();

  for (const name of readdirSync(dir)) if (name !== 'events.jsonl') rmSync(join(dir, name), { recursive: true });
  for (const name of ['.list.json', '.unfinished']) rmSync(join(dir, '..', name), { recursive: true });
  expect(await answers()).toEqual(before);
});

test('a damaged log is named, even after it was listed, and the others still work', async () => {
  const project = gitProject();
  const [good, bad] = [await startScript(project, 'true'), await startScript(project, 'true')];
  await Promise.all([untilUnwatched(good.dir), untilUnwatched(bad.dir)]);
  const statuses = async () =>
    Object.fromEntries(
      JSON.parse((await lmas(project, ['list', '--json'])).stdout).map((run) => [run.run_id, run.status]),
    );
  expect(await statuses()).toEqual({ [good.id]: 'SUCCEEDED', [bad.id]: 'SUCCEEDED' });

  appendFileSync(join(bad.dir, 'events.jsonl'), '\t{"seq":\n');
  expect(await statuses()).toEqual({ [good.id]: 'SUCCEEDED', [bad.id]: 'DAMAGED' });
  expect((await record(project, ['status', bad.id])).warning).toContain('record 3 does not parse');
});

test('a copy of a project shows its runs, and cannot cancel them', async () => {
  const [project, copy] = [gitProject(), gitProject()];
  const { id, dir } = await startScript(project, HOLD);
  cpSync(join(dir, 'events.jsonl'), join(copy, '.lmas/runs', id, 'events.jsonl'));

  expect(await record(copy, ['status', id])).toMatchObject({
    warning: expect.stringContaining('copied'),
  });
  expect(await lmas(copy, ['cancel', id])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('copied') });
  expect(read(copy, '.lmas/runs', id, 'events.jsonl')).toBe(read(dir, 'events.jsonl'));
  expect(await record(project, ['status', id])).toMatchObject({ status: 'RUNNING' });

  await record(project, ['cancel', id]);
  expect(await record(copy, ['status', id])).toMatchObject({ status: 'LOST' });
});

test('on a shared disk, another machine reads a run and names its owner', async () => {
  const project = gitProject();
  const { id } = await startScript(project, HOLD, [], { env: { LMAS_MACHINE: 'login1' } });
  const elsewhere = { env: { LMAS_MACHINE: 'login2' } };
  expect(await record(project, ['status', id], elsewhere)).toMatchObject({
    status: 'RUNNING',
    warning: expect.stringContaining('login1'),
  });
  expect(await lmas(project, ['cancel', id], elsewhere)).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('on that machine'),
  });

  const waiting = record(project, ['await', id], elsewhere);
  release(project);
  expect(await waiting).toMatchObject({ status: 'SUCCEEDED' });
});

test('an unknown or ambiguous run exits with 2, and an unknown command with 1', async () => {
  const project = gitProject();
  await Promise.all([startScript(project, 'true'), startScript(project, 'true')]);
  expect(await lmas(project, ['status', 'nope'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/^lmas: There is no run "nope" in .*`lmas list`[^\n]*$/),
  });
  expect(await lmas(project, ['cancel', 'lmas_'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('fits 2 ids'),
  });
  expect(await lmas(project, ['strat'])).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('start') });
});

test.runIf(existsSync('/dev/full'))('output that cannot be written is an error of one line', async () => {
  const script = ['-c', 'exec "$@" list --json > /dev/full', 'sh', process.execPath, BIN];
  expect(await execa('sh', script, { cwd: tempFolder(), reject: false })).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/^lmas: Cannot write the output: ENOSPC[^\n]*$/),
  });
});
