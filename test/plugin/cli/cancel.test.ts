import { existsSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { listProcesses, signalAll } from '../../../runtime/system/process/table.ts';
import { shellQuote } from '../../../runtime/text.ts';
import { BIN, gitProject, lmas } from '../../support/cli.ts';
import {
  endJobsAfterEach,
  eventsOf,
  eventTypes,
  HOLD,
  isAlive,
  parseRecord,
  read,
  record,
  release,
  SLEEPER,
  startScript,
  untilExists,
  untilUnwatched,
} from '../../support/runs.ts';

endJobsAfterEach();

/** A script that starts `child` in a session of its own, as `setsid` does, and writes its pid to the file `name`. */
function escapee(name: string, child: string, { keepsEnv, keepsParent }) {
  const options = `{ detached: true, stdio: 'ignore', env: ${keepsEnv ? 'process.env' : '{}'} }`;
  return `const child = require('child_process').spawn('/bin/sh', ['-c', ${JSON.stringify(`${child}; echo $$ > ${name}.new; mv ${name}.new ${name}; ${HOLD}`)}], ${options});
    ${keepsParent ? '' : 'child.unref();'}`;
}

function childrenOf(pid: number, command: string) {
  return listProcesses().flatMap((entry) =>
    entry.parent === pid && entry.command().includes(command) ? entry.pid : [],
  );
}

test('a job gets its time to save a checkpoint, and is cancelled whatever it exits with', async () => {
  const project = gitProject();
  const { id, dir } = await startScript(
    project,
    `trap 'sleep 0.3; touch checkpoint; exit 0' TERM; touch ready; ${HOLD}`,
  );
  await untilExists(project, 'ready');

  expect(await record(project, ['cancel', '--reason', 'wrong\nconfig', id])).toEqual({
    header: 'LMAS_CANCEL v1',
    run_id: id,
    status: 'CANCELLED',
    exit_code: '130',
    run_dir: dir,
    completion_event: `${dir}/completion_event.txt`,
    resume_prompt: `${dir}/resume_prompt.txt`,
  });
  expect(existsSync(join(project, 'checkpoint'))).toBe(true);
  expect(read(dir, 'metadata.txt')).toContain('\ncancel_reason=wrong config\n');
  expect(await record(project, ['cancel', id])).toMatchObject({
    status: 'ALREADY_COMPLETED',
    existing_status: 'CANCELLED',
  });
});

test('the grace that a job was started with holds for a cancel too', async () => {
  const project = gitProject();
  const { id, dir } = await startScript(project, HOLD, ['--grace', '5m']);
  await record(project, ['cancel', id]);
  const { at, killAt } = eventsOf(dir).find(({ type }) => type === 'run.stopping');
  expect(Math.round((killAt - at) / 60_000)).toBe(5);
});

test('cancel ends daemons and children in other sessions, with KILL if they ignore TERM', async () => {
  const project = gitProject();
  writeFileSync(join(project, 'daemon.cjs'), escapee('daemon', ':', { keepsEnv: true, keepsParent: false }));
  writeFileSync(
    join(project, 'stubborn.cjs'),
    escapee('stubborn', 'trap "" TERM', { keepsEnv: false, keepsParent: true }),
  );
  const { id } = await startScript(project, 'node daemon.cjs; node stubborn.cjs');
  const bystander = await startScript(project, HOLD);
  await untilExists(project, 'daemon');
  await untilExists(project, 'stubborn');
  const pids = ['daemon', 'stubborn'].map((name) => Number(read(project, name)));
  expect(pids.map(isAlive)).toEqual([true, true]);

  expect(await record(project, ['cancel', '--grace', '300ms', id])).toMatchObject({ status: 'CANCELLED' });
  expect(pids.map(isAlive)).toEqual([false, false]);
  expect(await record(project, ['status', bystander.id])).toMatchObject({ status: 'RUNNING' });
});

test('a job that ends before the signal keeps its own result, though the cancel is on record', async () => {
  const project = gitProject();
  const { id, dir } = await startScript(project, `${HOLD}; exit 5`);
  const cancel = await lmas(project, ['cancel', '--grace', '1h', id], { env: { LMAS_CRASH_AT: 'before:terminate' } });
  expect(cancel.signal).toBe('SIGKILL');
  release(project);

  expect(await record(project, ['await', id])).toMatchObject({ status: 'FAILED', exit_code: '5' });
  expect(eventTypes(dir)).toEqual(['run.created', 'run.started', 'run.stopping', 'run.ended']);
});

test('two cancels at once send one TERM and record one end', async () => {
  const project = gitProject();
  const onTerm = 'echo TERM >> signals; sleep 0.5; touch released';
  const { id, dir } = await startScript(project, `trap '${onTerm}' TERM; touch ready; ${HOLD}`);
  await untilExists(project, 'ready');
  await Promise.all([1, 2].map(() => record(project, ['cancel', '--grace', '1h', id])));

  expect(read(project, 'signals')).toBe('TERM\n');
  expect(eventTypes(dir)).toEqual(['run.created', 'run.started', 'run.stopping', 'run.ended']);
});

test('a time limit ends the job with nobody looking', async () => {
  const project = gitProject();
  const { dir } = await startScript(project, HOLD, ['--timeout', '200ms']);
  await untilUnwatched(dir);
  expect(parseRecord(read(dir, 'completion_event.txt'))).toMatchObject({ status: 'TIMEOUT', exit_code: '124' });
});

test("cancelling a job spares another run's watcher that the job happened to start", async () => {
  const project = gitProject();
  const other = await startScript(project, `touch begun; ${HOLD}`, ['--timeout', '1h']);
  await untilExists(project, 'begun');
  const watchers = () =>
    listProcesses().flatMap((entry) => (entry.command().includes(` watch ${other.dir}`) ? entry.pid : []));
  // Without its timer, the next look at the run starts a watcher to keep the time.
  signalAll(childrenOf(other.shim, 'shim.sh'), 'SIGKILL');
  signalAll(childrenOf(other.shim, 'sleep 3600'), 'SIGKILL');
  const { id } = await startScript(project, `${shellQuote([process.execPath, BIN])} list; touch ready; ${HOLD}`);
  await untilExists(project, 'ready');

  await record(project, ['cancel', id]);
  expect(watchers()).toHaveLength(1);
});

test('a time limit needs no Node process, and a job that beats it leaves nothing behind', async () => {
  const project = gitProject();
  const { dir, shim } = await startScript(project, `touch ready; ${HOLD}`, ['--timeout', '40d']);
  await untilExists(project, 'ready');
  const ofRun = () => listProcesses().filter((entry) => entry.group === shim || entry.command().includes(dir));
  expect(ofRun().filter((entry) => entry.command().startsWith(process.execPath))).toEqual([]);

  release(project);
  await expect.poll(ofRun).toEqual([]);
  expect(parseRecord(read(dir, 'completion_event.txt'))).toMatchObject({ status: 'SUCCEEDED' });
});

test('a job whose timer was killed still ends at its time limit, and no sooner', async () => {
  const project = gitProject();
  const { dir, shim } = await startScript(project, `touch ready; ${HOLD}`, ['--timeout', '1s']);
  await untilExists(project, 'ready');
  signalAll(childrenOf(shim, 'sleep 1 '), 'SIGTERM');
  await untilUnwatched(dir);
  const [{ deadline }, , stopping] = eventsOf(dir);
  expect(stopping).toMatchObject({ outcome: 'timeout', at: expect.toSatisfy((at) => at >= deadline) });
});

test('killing whatever shows the command, as `pkill -9 -f` does, spares the supervisor', async () => {
  const project = gitProject();
  const mark = `: train-${basename(project)}`;
  const { dir } = await startScript(project, `${mark}; touch ready; ${HOLD}`);
  await untilExists(project, 'ready');
  const matches = listProcesses().filter((entry) => entry.command().includes(mark));
  signalAll(
    matches.map(({ pid }) => pid),
    'SIGKILL',
  );

  await untilExists(dir, 'completion_event.txt');
  expect(parseRecord(read(dir, 'completion_event.txt'))).toMatchObject({ status: 'FAILED', exit_code: '137' });
});

test('a job outlives its killed supervisor, and is LOST once it ends', async () => {
  const project = gitProject();
  const { id, dir, shim } = await startScript(project, `touch ready; ${HOLD}; touch finished`);
  await untilExists(project, 'ready');
  process.kill(shim, 'SIGKILL');
  await expect.poll(() => isAlive(shim)).toBe(false);

  expect(await record(project, ['status', id])).toMatchObject({
    status: 'RUNNING',
    meaning: expect.stringContaining('supervisor is gone'),
  });
  release(project);
  await untilExists(dir, 'completion_event.txt');
  expect(existsSync(join(project, 'finished'))).toBe(true);
  expect(await record(project, ['cancel', id])).toMatchObject({ status: 'LOST' });
  expect(await record(project, ['await', id])).toMatchObject({ status: 'LOST', exit_code: '' });
});

test('a killed supervisor is noticed with nobody looking, if a session waits for the job', async () => {
  const project = gitProject();
  const { dir, shim } = await startScript(project, `touch ready; ${HOLD}`, [], { env: SLEEPER });
  await untilExists(project, 'ready');
  process.kill(shim, 'SIGKILL');
  release(project);
  await untilExists(dir, 'completion_event.txt');
  expect(parseRecord(read(dir, 'completion_event.txt'))).toMatchObject({ status: 'LOST' });
});

test('an orphan with an empty environment can still be cancelled', async () => {
  const project = gitProject();
  const { id, shim } = await startScript(project, `exec env -i /bin/sh -c 'echo $$ > pid; touch ready; ${HOLD}'`);
  await untilExists(project, 'ready');
  process.kill(shim, 'SIGKILL');

  expect(await record(project, ['cancel', id])).toMatchObject({ status: 'CANCELLED' });
  expect(isAlive(Number(read(project, 'pid')))).toBe(false);
});
