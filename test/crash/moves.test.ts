import { execFileSync } from 'node:child_process';
import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { runDefinition } from '../../machines/run/log.ts';
import { adoptLogs, foreignLogs } from '../../plugin/commands/adopt.ts';
import { EventLog } from '../../runtime/log/event-log.ts';
import { userStateDir } from '../../runtime/package.ts';
import { runStore } from '../../runtime/runs/store.ts';
import { findProject } from '../../runtime/system/project.ts';
import { realWorld } from '../../runtime/system/world.ts';
import { created, HANDOFF } from '../machines/run/fold.ts';
import { gitProject, lmas } from '../support/cli.ts';
import {
  eventsOf,
  HOLD,
  read,
  record,
  release,
  SLEEPER,
  startScript,
  untilExists,
  wakesOnReopening,
} from '../support/runs.ts';

const ID = 'lmas_20260101T000000+0000_1_1';
const open = (root: string) => runStore(findProject(root)).open(ID);

/** A project with one log. As 0.1.0 wrote it, the log's owner has no path or inode. */
function projectWithLog({ isOld = false, age = 0 } = {}) {
  const root = gitProject();
  const [dir, cwd] = [join(root, '.lmas/runs', ID), join(root, 'src')];
  for (const folder of [dir, cwd]) mkdirSync(folder, { recursive: true });
  const { file } = EventLog.create(
    realWorld,
    runDefinition,
    dir,
    created({ cwd, handoff: { ...HANDOFF, directory: root } }),
  );
  const [{ owner, at, ...first }] = eventsOf(dir);
  const kept = isOld ? { stamp: owner.stamp, machine: owner.machine } : owner;
  writeFileSync(file, `\t${JSON.stringify({ ...first, at: at - age, owner: kept })}\n`);
  return root;
}

function moved(root: string) {
  renameSync(root, `${root}-moved`);
  return `${root}-moved`;
}

function copied(root: string) {
  execFileSync('cp', ['-a', root, `${root}-copy`]);
  return `${root}-copy`;
}

test.each([false, true])('a log stays ours when its project moves, and names the new folders (0.1.0: %s)', (isOld) => {
  const root = moved(moved(projectWithLog({ isOld })));
  const { readOnly, state } = open(root);
  expect([readOnly, state.created.cwd, state.created.handoff.directory]).toEqual([undefined, join(root, 'src'), root]);
});

test.each([false, true])('a copy is not ours, even once the original is gone (0.1.0: %s)', (isOld) => {
  const original = projectWithLog({ isOld, age: 60_000 });
  const copy = copied(original);
  expect(() => open(copy).assertOurs()).toThrow('`lmas adopt`');
  rmSync(original, { recursive: true });
  expect(() => open(copy).assertOurs()).toThrow('`lmas adopt`');
});

test('when a moved project is copied back to its old place, only one of the two is ours', () => {
  const root = projectWithLog();
  const elsewhere = moved(root);
  renameSync(copied(elsewhere), root);
  expect([root, elsewhere].map((folder) => open(folder).readOnly?.kind)).toEqual([undefined, 'copied']);
});

test('an archived log is not taken for a moved one', () => {
  const root = projectWithLog();
  const archived = join(root, '.lmas/archive/runs', ID);
  mkdirSync(dirname(archived), { recursive: true });
  renameSync(open(root).dir, archived);
  expect(new EventLog(realWorld, runDefinition, archived).readOnly).toBeDefined();
});

test('an adopted log stays ours through a move, and a copy of it must be adopted again', () => {
  const copy = copied(projectWithLog());
  adoptLogs(findProject(copy), foreignLogs(findProject(copy)));
  const root = moved(copy);
  expect([open(root).readOnly, open(root).state.created.handoff.directory]).toEqual([undefined, root]);
  expect(open(copied(root)).readOnly.kind).toBe('copied');
});

test('a job whose project is renamed keeps its result and output, and wakes once', async () => {
  const before = gitProject();
  const { id } = await startScript(before, `touch ready; ${HOLD}; echo after; exit 3`, ['--runs-dir', 'jobs'], {
    env: SLEEPER,
  });
  await untilExists(before, 'ready');
  const project = moved(before);
  release(project);
  await untilExists(project, 'jobs', id, 'completion_event.txt');

  const { log, wakes } = await wakesOnReopening(project);
  expect([wakes, log.state.run.context.ending.exitCode, read(log.dir, 'stdout.log')]).toEqual([
    ['FAILED'],
    3,
    'after\n',
  ]);
});

test("adopt shows what would run and needs a yes from the user, and a copy never touches the original's job", async () => {
  const original = gitProject();
  const { id } = await startScript(original, `touch ready; ${HOLD}`, [], { env: SLEEPER });
  await untilExists(original, 'ready');
  const copy = copied(original);

  expect(await lmas(copy, ['adopt'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/Wakes opencode session ses_1 with the result of: touch ready.*\n.*adopt --yes/),
  });
  expect(await lmas(copy, ['adopt', '--yes'], { env: { LMAS_ROLE_OF: copy } })).toMatchObject({ exitCode: 2 });
  expect(foreignLogs(findProject(copy))).toHaveLength(1);

  expect(JSON.parse((await lmas(copy, ['adopt', '--yes', '--json'])).stdout).adopted).toMatchObject([{ id }]);
  expect(await record(copy, ['cancel', id])).toMatchObject({ status: 'LOST' });
  expect(await record(original, ['status', id])).toMatchObject({ status: 'RUNNING' });
});

test('after the identity is lost, adopting takes a running job back', async ({ onTestFinished }) => {
  vi.stubEnv('XDG_STATE_HOME', join(gitProject(), 'state'));
  onTestFinished(() => void vi.unstubAllEnvs());
  const project = gitProject();
  await startScript(project, `${HOLD}; exit 3`, [], { env: SLEEPER });
  rmSync(userStateDir(), { recursive: true });

  const foreign = foreignLogs(findProject(project));
  expect(foreign).toHaveLength(1);
  adoptLogs(findProject(project), foreign);
  release(project);
  expect((await wakesOnReopening(project)).wakes).toEqual(['FAILED']);
});
