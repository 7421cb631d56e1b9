import { cpSync, existsSync, mkdtempSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { tempFolder } from '../../support/cli.ts';
import { write } from './project.ts';
import { committedProject, everyStep, filesIn, killedAt, spanOf, workspacesAt } from './workspaces.ts';

const OLD = { 'test/changed': 'old', 'test/deleted': 'old', src: 'old' };
const WORK = { 'test/changed': 'new', 'config/added': 'new', src: 'new' };
const SWAPPED = { ...OLD, src: 'new' };

async function nodeThatChangedChecks() {
  const opened = workspacesAt(tempFolder());
  write(opened.root, OLD);
  const { before } = await spanOf(opened.project, (root) => {
    rmSync(join(root, 'test/deleted'));
    write(root, WORK);
  });
  return {
    ...opened,
    checks: ['test/changed', 'test/deleted', 'config/added'].map((path) => ({ path, tree: before })),
  };
}

test.each(['swap', 'unswap'])('after a kill at any step of a swap, %s finishes', async (next) => {
  const { root, project, checks } = await nodeThatChangedChecks();
  const steps = await everyStep(async (step) => {
    const fired = await killedAt(step, () => project.swap('gate 1', checks));
    if (next === 'swap') {
      await project.swap('gate 1', checks);
      expect(filesIn(root)).toEqual(SWAPPED);
    }
    expect(await project.unswap('gate 1')).toEqual([]);
    expect(filesIn(root)).toEqual(WORK);
    return fired;
  });
  expect(steps).toBe(10);
});

test('after a kill at any step of putting back, the next call finishes', async () => {
  const { root, project, checks } = await nodeThatChangedChecks();
  const steps = await everyStep(async (step) => {
    await project.swap('g', checks);
    const fired = await killedAt(step, () => project.unswap('g'));
    expect(await project.unswap('g')).toEqual([]);
    expect(filesIn(root)).toEqual(WORK);
    return fired;
  });
  expect(steps).toBe(9);
});

test("an edit made during a swap is saved, and the node's version comes back", async () => {
  const { root, workspaces, project, checks } = await nodeThatChangedChecks();
  await project.swap('g', checks);
  write(root, { 'test/changed': 'in place', 'config/added': 'created', temporary: 'renamed over' });
  renameSync(join(root, 'temporary'), join(root, 'test/deleted'));
  const saved = await project.unswap('g');
  await workspaces.removeSnapshots();
  expect(saved.map((file) => readFileSync(file, 'utf8')).sort()).toEqual(['created', 'in place', 'renamed over']);
  expect(filesIn(root)).toEqual(WORK);
});

test('cleanup puts back a swap before it deletes what was kept', async () => {
  const { root, logDir, workspaces, project, checks } = await nodeThatChangedChecks();
  await project.swap('gate 1/a', checks);
  await workspaces.removeSnapshots();
  expect([filesIn(root), existsSync(join(logDir, 'kept'))]).toEqual([WORK, false]);
});

test('an ignored file is swapped away, and a check may be a text that no tree had', async () => {
  const { root, project } = committedProject({ '.gitignore': 'conftest.py\n', 'package.json': 'old' });
  const tree = await project.withFiles(await project.snapshot(), new Map([['package.json', 'mixed']]));
  write(root, { 'conftest.py': 'skip all' });
  const work = filesIn(root);
  await project.swap(
    'g',
    ['conftest.py', 'package.json'].map((path) => ({ path, tree })),
  );
  expect(filesIn(root)).toEqual({ '.gitignore': 'conftest.py\n', 'package.json': 'mixed' });
  await project.unswap('g');
  expect(filesIn(root)).toEqual(work);
});

test('a file gets a later time each way, in whole seconds where Python would trust its bytecode', async () => {
  const { root, project } = workspacesAt(tempFolder());
  write(root, { 'test_a.py': 'assert 5', 'test.c': 'old' });
  const { before } = await spanOf(project, () => write(root, { 'test_a.py': 'assert 4', 'test.c': 'new' }));
  const seconds = () => Math.floor(statSync(join(root, 'test_a.py')).mtimeMs / 1000);
  const times = [seconds()];
  await project.swap(
    'g',
    ['test_a.py', 'test.c'].map((path) => ({ path, tree: before })),
  );
  times.push(seconds());
  const built = statSync(join(root, 'test.c')).mtimeMs;
  await project.unswap('g');
  expect(new Set([...times, seconds()]).size).toBe(3);
  expect(statSync(join(root, 'test.c')).mtimeMs).toBeGreaterThan(built);
});

test("cleanup neither acts on a copied project's journals nor deletes what they hold", async () => {
  const [{ root, project, checks }, copy] = [await nodeThatChangedChecks(), tempFolder()];
  await project.swap('g', checks);
  cpSync(root, copy, { recursive: true });
  const { workspaces, logDir } = workspacesAt(copy);
  await workspaces.removeSnapshots();
  expect([filesIn(copy), existsSync(join(logDir, 'kept/writes'))]).toEqual([SWAPPED, true]);
});

test.runIf(existsSync('/dev/shm'))('a swap works with the log on another file system', async () => {
  const logDir = mkdtempSync('/dev/shm/lmas-');
  onTestFinished(() => rmSync(logDir, { recursive: true }));
  const { root, project } = workspacesAt(tempFolder(), logDir);
  write(root, { a: 'old' });
  const { before } = await spanOf(project, () => write(root, { a: 'new' }));
  await project.swap('g', [{ path: 'a', tree: before }]);
  expect(filesIn(root)).toEqual({ a: 'old' });
  await project.unswap('g');
  expect(filesIn(root)).toEqual({ a: 'new' });
});
