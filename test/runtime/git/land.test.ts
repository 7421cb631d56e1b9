import {
  appendFileSync,
  chmodSync,
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { COPY_BUDGET } from '../../../runtime/git/snapshots/keep.ts';
import { tempFolder } from '../../support/cli.ts';
import { commit, git, write } from './project.ts';
import {
  atStep,
  committedProject,
  everyStep,
  filesIn,
  gitState,
  killedAt,
  LINES,
  nodeWith,
  spanOf,
  workspacesAt,
} from './workspaces.ts';

const remove = (root, ...paths) => paths.map((path) => rmSync(join(root, path), { recursive: true }));

test("every kind of change lands as it is, and the user's git is left alone", async () => {
  const loop = committedProject({ moved: LINES, gone: '', 'run.sh': '', file: 'f', 'folder/a': '', 'a.bin': '\0' });
  write(loop.root, { staged: 'mine' });
  git(loop.root, 'add', 'staged');
  const state = gitState(loop.root);
  const node = await nodeWith(loop, 'a', (folder) => {
    renameSync(join(folder, 'moved'), join(folder, 'renamed'));
    remove(folder, 'gone', 'file', 'folder');
    chmodSync(join(folder, 'run.sh'), 0o755);
    symlinkSync('../outside', join(folder, 'link'));
    write(folder, {
      'file/a': '',
      folder: 'f',
      'a.bin': '\0\xff',
      '-é "*\n.txt': 'odd',
      '.env': 'KEY=1',
      big: 'x'.repeat(2 ** 20 + 1),
    });
    git(folder, 'init', '--quiet', 'nested');
    write(folder, { 'nested/a': 'in a repository of its own' });
  });
  expect(await node.land()).toEqual({ landed: node.work });
  expect(filesIn(loop.root)).toEqual(filesIn(node.folder));
  expect([await loop.project.snapshot(), gitState(loop.root)]).toEqual([node.work.after, state]);
});

test.each([
  ['with no commit', (root) => git(root, 'init', '--quiet')],
  ['with SHA-256 ids', (root) => [git(root, 'init', '--quiet', '--object-format=sha256'), commit(root, { a: '1' })]],
  ['that is shallow', (root, main) => git(root, 'clone', '--quiet', '--depth=1', `file://${main}`, '.')],
  ['that is a git worktree', (root, main) => git(main, 'worktree', 'add', '--quiet', root)],
])('work lands in a project %s', async (_, create) => {
  const [root, main] = [tempFolder(), committedProject({ a: '0' }).root];
  commit(main, { a: '1' });
  create(root, main);
  write(root, { a: '1' });
  const node = await nodeWith(workspacesAt(root), 'a', (folder) => write(folder, { a: '2' }));
  expect(git(node.folder, 'log', '--format=%an')).toMatch(/^lmas/);
  await node.land();
  expect(filesIn(root)).toEqual({ a: '2' });
});

test('line ends, and what a clean filter strips, land byte for byte', async () => {
  const loop = committedProject({ '.gitattributes': '*.txt text=auto\n*.nb filter=strip\n' });
  git(loop.root, 'config', 'filter.strip.clean', 'sed /output/d');
  commit(loop.root, { 'a.txt': 'one\r\n', 'a.nb': 'code\noutput\n' });
  const node = await nodeWith(loop, 'a', (folder) => {
    expect([filesIn(folder), git(folder, 'status', '--short')]).toEqual([filesIn(loop.root), '']);
    write(folder, { 'a.txt': 'two\r\n', 'a.nb': 'new code\nnew output\n' });
  });
  await node.land();
  expect(filesIn(loop.root)).toMatchObject({ 'a.txt': 'two\r\n', 'a.nb': 'new code\nnew output\n' });
});

test('when the project has moved nothing lands, until the move is merged into the folder', async () => {
  const loop = committedProject({ a: LINES, b: `b\n${LINES}` });
  const node = await nodeWith(loop, 'a', (folder) =>
    write(folder, { a: LINES.replace('one', 'node'), b: `node\n${LINES}` }),
  );
  renameSync(join(loop.root, 'b'), join(loop.root, 'c'));
  commit(loop.root, { a: `${LINES}user\n` });
  const users = filesIn(loop.root);
  expect([await node.land(), await node.land(node.work, { onlyOverlap: true })]).toEqual([
    { moved: true },
    { moved: true },
  ]);

  const { conflicts, work } = await node.catchUp();
  const merged = { a: `${LINES.replace('one', 'node')}user\n`, c: `node\n${LINES}` };
  expect([conflicts, filesIn(node.folder), filesIn(loop.root)]).toEqual([[], merged, users]);
  expect(git(node.folder, 'diff', '--shortstat')).toBe('2 files changed, 2 insertions(+), 2 deletions(-)');
  write(loop.root, { other: 'user' });
  const { landed } = await node.land(work, { onlyOverlap: true });
  expect([filesIn(loop.root), landed.after]).toEqual([{ ...merged, other: 'user' }, await loop.project.snapshot()]);
});

test('no kind of conflict lands until it is resolved, even if it is staged', async () => {
  const loop = committedProject({ text: 'one\n', binary: '\0', deleted: 'one\n' });
  const node = await nodeWith(loop, 'a', (folder) =>
    write(folder, { text: 'node\n', binary: '\0node', deleted: 'node\n', 'clash/a': 'node' }),
  );
  remove(loop.root, 'deleted');
  write(loop.root, { text: 'user\n', binary: '\0user', clash: 'user' });
  const users = filesIn(loop.root);
  const { conflicts, work } = await node.catchUp();
  expect(conflicts.map((message) => /\((.*?)\)/.exec(message)[1])).toEqual([
    'binary',
    'file/directory',
    'modify/delete',
    'content',
  ]);
  git(node.folder, 'add', '--all');
  expect(await node.land(work)).toEqual({ unresolved: ['binary~lmas-task', 'clash~lmas-task/a', 'text'] });
  expect(filesIn(loop.root)).toEqual(users);

  remove(node.folder, 'binary~lmas-task', 'clash~lmas-task');
  write(node.folder, { text: 'both\n' });
  await node.land({ ...work, after: await node.tree.snapshot() });
  expect(filesIn(loop.root)).toEqual({ ...users, text: 'both\n', deleted: 'node\n' });
});

test("an ignored file or link of the user's is never overwritten or followed", async () => {
  const [loop, outside] = [committedProject({ '.gitignore': 'local\nlink\n', a: 'one' }), tempFolder()];
  write(loop.root, { local: 'mine' });
  symlinkSync(outside, join(loop.root, 'link'));
  const users = filesIn(loop.root);
  const node = await nodeWith(loop, 'a', (folder) =>
    write(folder, { '.gitignore': '', a: 'two', local: '', 'link/a': '' }),
  );
  expect(await node.land()).toEqual({ unresolved: ['local'] });
  remove(node.folder, 'local');
  expect(await node.land({ ...node.work, after: await node.tree.snapshot() })).toEqual({ unresolved: ['link/a'] });
  expect([filesIn(loop.root), filesIn(outside)]).toEqual([users, {}]);
});

test('a change to .gitignore neither lands dependencies nor deletes a file', async () => {
  const loop = committedProject({ '.gitignore': 'node_modules/\n', tracked: 'one' });
  const node = await nodeWith(loop, 'a', (folder) => {
    write(folder, { '.gitignore': 'tracked\n', 'node_modules/x/a.js': '' });
    git(folder, 'rm', '--quiet', '--cached', 'tracked');
  });
  await node.land();
  expect(filesIn(loop.root)).toEqual({ '.gitignore': 'tracked\n', tracked: 'one' });
});

test('the ignored outputs that are named land, and the others are set aside', async () => {
  const loop = committedProject({ '.gitignore': 'out/\n' });
  const node = await nodeWith(loop, 'a', (folder) =>
    write(folder, { 'out/model/weights': 'named', 'out/log': 'other' }),
  );
  await node.land(node.work, { outputs: ['./out/model/', '..', '.gitignore'] });
  expect(filesIn(loop.root)).toEqual({ '.gitignore': 'out/\n', 'out/model/weights': 'named' });
  await loop.workspaces.release('a');
  const next = await nodeWith(loop, 'b', () => {});
  expect([next.folder, existsSync(join(next.folder, 'out'))]).toEqual([node.folder, false]);
  expect(filesIn(await loop.workspaces.removeAll())).toEqual({ 'a/out/log': 'other' });
  expect(existsSync(node.folder)).toBe(false);
});

test('an output never replaces what its node has not seen, and what it does replace is saved', async () => {
  const loop = committedProject({ '.gitignore': '.env*\nout\n' });
  write(loop.root, { '.env': 'A\n', out: 'old' });
  const node = await nodeWith(loop, 'a', (folder) => write(folder, { '.env': 'A\nnode\n', out: 'new' }), ['.env']);
  write(loop.root, { '.env': 'A\nuser\n' });
  await loop.workspaces.acquire('a', node.work.after, ['.env', 'amended']);
  const land = () => node.land(node.work, { outputs: ['.env', 'out'] });
  const refused = { unresolved: [expect.stringContaining('yours is .env~lmas-task')] };
  expect([await land(), await land()]).toEqual([refused, refused]);
  expect(filesIn(node.folder)).toMatchObject({ '.env': 'A\nuser\n', '.env~lmas-task': 'A\nnode\n' });

  write(node.folder, { '.env': 'both' });
  remove(node.folder, '.env~lmas-task');
  const { ignored } = await land();
  expect(filesIn(loop.root)).toMatchObject({ '.env': 'both', out: 'new' });
  expect(filesIn(ignored.replacedIn)).toEqual({ '.env': 'A\nuser\n', out: 'old' });
});

test("empty folders reach a worktree and land, with a new folder's mode, and the next node gets no others", async () => {
  const loop = committedProject({ '.gitignore': '*.log\ntmp/\n' });
  const has = (root, ...paths) => paths.filter((path) => existsSync(join(root, path)));
  const make = (root, ...paths) => paths.map((path) => mkdirSync(join(root, path), { recursive: true, mode: 0o700 }));
  make(loop.root, 'var/run', 'tmp', 'gone');
  write(loop.root, { 'logs/old.log': '' });
  const node = await nodeWith(loop, 'a', (folder) => [
    make(folder, 'uploads', 'keys'),
    write(folder, { 'keys/a': '' }),
  ]);
  expect(has(node.folder, 'var/run', 'tmp', 'logs', '.lmas')).toEqual(['var/run', 'tmp', 'logs']);
  write(loop.root, { other: '' });
  const { work } = await node.catchUp();
  remove(loop.root, 'gone');
  await node.land(work);
  expect([has(loop.root, 'uploads', 'gone'), statSync(join(loop.root, 'keys')).mode & 0o777]).toEqual([
    ['uploads'],
    0o700,
  ]);

  make(node.folder, 'late');
  await loop.workspaces.release('a');
  expect(has((await nodeWith(loop, 'b', () => {})).folder, 'uploads', 'late')).toEqual(['uploads']);
});

test('a file that is too large to copy and keeps growing holds up no worktree, merge or landing', async () => {
  const loop = committedProject({ a: 'one' });
  const grow = () => appendFileSync(join(loop.root, 'train.log'), 'step\n');
  write(loop.root, { 'train.log': 'a'.repeat(COPY_BUDGET + 1) });
  const base = await loop.project.snapshot();
  grow();
  const tree = await loop.workspaces.acquire('a', base, []);
  const work = await spanOf(tree, (folder) => write(folder, { a: 'two' }));
  grow();
  let before;
  await atStep(1, grow, async () => {
    before = (await tree.catchUp('a', work)).base;
  });
  grow();
  const after = await tree.snapshot();
  expect((await tree.changes(before, after)).map(({ path }) => path)).toEqual(['a']);
  expect(await tree.land('a', { before, after }, { outputs: [], onlyOverlap: false })).toHaveProperty('landed');
});

const BEFORE = { deleted: 'one\n', edited: 'one\n' };
const AFTER = { edited: 'node\n', 'new/added': 'node\n' };

async function readyToLand() {
  const loop = committedProject(BEFORE);
  const node = await nodeWith(loop, 'a', (folder) => [remove(folder, 'deleted'), write(folder, AFTER)]);
  const land = (id) =>
    workspacesAt(loop.root).workspaces.at(node.folder).land(id, node.work, { outputs: [], onlyOverlap: false });
  const reset = () => [rmSync(join(loop.root, 'new'), { recursive: true, force: true }), write(loop.root, BEFORE)];
  return { ...loop, node, land, reset };
}

test('a landing that is killed at any step is finished by the next call', async () => {
  const { root, node, land, reset } = await readyToLand();
  const steps = await everyStep(async (step) => {
    reset();
    const fired = await killedAt(step, () => land(`${step}`));
    expect([await land(`${step}`), filesIn(root)]).toEqual([{ landed: node.work }, AFTER]);
    return fired;
  });
  expect(steps).toBe(10);
});

test("the user's save at any step of a landing is kept, and the landing is whole or absent", async () => {
  const { root, land, reset } = await readyToLand();
  const outcomes = new Set();
  await everyStep(async (step) => {
    reset();
    let result;
    const save = () => write(root, { edited: 'the user\n' });
    const fired = await atStep(step, save, async () => {
      result = await land(`${step}`);
    });
    if (fired) expect(filesIn(root)).toEqual({ ...(result.landed ? AFTER : BEFORE), edited: 'the user\n' });
    outcomes.add(Object.keys(result)[0]);
    return fired;
  });
  expect([...outcomes]).toEqual(['moved', 'landed']);
});

test('a kill while a landing is taken back loses nothing either', async () => {
  const { root, land, reset } = await readyToLand();
  const steps = await everyStep(async (step) => {
    reset();
    await killedAt(2, () => land(`${step}`));
    write(root, { 'new/added': 'user' });
    const fired = await killedAt(step, () => land(`${step}`));
    expect([await land(`${step}`), filesIn(root)]).toEqual([{ moved: true }, { ...BEFORE, 'new/added': 'user' }]);
    return fired;
  });
  expect(steps).toBe(12);
});

test('what a program writes to a file that it held open across a landing is kept beside the log', async () => {
  const { root, logDir, land } = await readyToLand();
  const fd = openSync(join(root, 'edited'), 'a');
  await land('a');
  writeSync(fd, 'late\n');
  closeSync(fd);
  expect(readFileSync(join(logDir, 'kept/writes/land-a/old/edited'), 'utf8')).toBe('one\nlate\n');
});

test('a landing that cannot be staged leaves the tree untouched, and works later', async () => {
  const { root, logDir, land } = await readyToLand();
  write(logDir, { 'kept/writes': 'in the way of the stage' });
  await expect(land('a')).rejects.toThrow('ENOTDIR');
  expect(filesIn(root)).toEqual(BEFORE);
  remove(logDir, 'kept/writes');
  await land('a');
  expect(filesIn(root)).toEqual(AFTER);
});

test('a catch-up that is killed at any step is finished by the next call, and is not repeated', async () => {
  const loop = committedProject({ a: LINES });
  const steps = await everyStep(async (step) => {
    write(loop.root, { a: LINES });
    const node = await nodeWith(loop, `n${step}`, (folder) => write(folder, { a: `node\n${LINES}`, b: 'node' }));
    write(loop.root, { a: `${LINES}user\n` });
    const fired = await killedAt(step, node.catchUp);
    await node.catchUp();
    write(node.folder, { b: 'later' });
    await node.catchUp();
    expect(filesIn(node.folder)).toEqual({ a: `node\n${LINES}user\n`, b: 'later' });
    return fired;
  });
  expect(steps).toBe(4);
});

test('whatever the user and a node change, a landing keeps both and an undo is exact', async () => {
  const path = fc.constantFrom('a', 'a/b', 'a/b/c', 'a/d', 'e');
  const edits = fc.array(fc.tuple(path, fc.constantFrom(undefined, 'text\n', 'other\n', '\0')), { maxLength: 4 });
  const apply = (root, list) => {
    for (const [path, content] of list) {
      for (const taken of Object.keys(filesIn(root))) {
        if (`${taken}/`.startsWith(`${path}/`) || path.startsWith(`${taken}/`)) remove(root, taken);
      }
      if (existsSync(join(root, path))) remove(root, path);
      if (content) write(root, { [path]: content });
    }
  };
  const loop = committedProject({});
  let runs = 0;
  const property = fc.asyncProperty(edits, edits, async (byNode, byUser) => {
    const name = `n${++runs}`;
    const node = await nodeWith(loop, name, (folder) => apply(folder, byNode));
    apply(loop.root, byUser);
    const users = filesIn(loop.root);
    const { landed } = await node.land((await node.catchUp()).work);
    expect(filesIn(loop.root)).toEqual(landed ? filesIn(node.folder) : users);
    if (landed) await loop.project.undo(name, landed, []);
    expect(filesIn(loop.root)).toEqual(users);
    await loop.workspaces.release(name);
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.TEST_RUNS ?? 8) });
});
