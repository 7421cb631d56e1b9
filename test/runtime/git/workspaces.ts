import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { openWorkspaces } from '../../../runtime/git/workspaces.ts';
import { gitProject } from '../../support/cli.ts';
import { commit, git, write } from './project.ts';

export const LINES = 'one\ntwo\nthree\nfour\nfive\nsix\nseven\n';

/** A loop's workspaces in `root`, as any process would open them. */
export function workspacesAt(root, logDir = join(root, '.lmas/loops/loop-1')) {
  mkdirSync(logDir, { recursive: true });
  write(root, { '.lmas/.gitignore': '*\n' });
  const workspaces = openWorkspaces({ root, stateDir: join(root, '.lmas') }, logDir);
  return { root, logDir, workspaces, project: workspaces.project };
}

export function committedProject(files, root = gitProject()) {
  commit(root, files);
  return workspacesAt(root);
}

export async function spanOf(workspace, edit) {
  const before = await workspace.snapshot();
  await edit(workspace.folder);
  return { before, after: await workspace.snapshot() };
}

/** A node that has made `edit` in a folder of its own. */
export async function nodeWith({ workspaces, project }, name, edit, copy = []) {
  const before = await project.snapshot();
  const tree = await workspaces.acquire(name, before, copy);
  await edit(tree.folder);
  const work = { before, after: await tree.snapshot() };
  const land = (span = work, options = {}) => tree.land(name, span, { outputs: [], onlyOverlap: false, ...options });
  const catchUp = async () => {
    const { base, conflicts } = await tree.catchUp(name, work);
    return { conflicts, work: { before: base, after: await tree.snapshot() } };
  };
  return { tree, folder: tree.folder, work, land, catchUp };
}

/** Every file's bytes, with a mark for executables and links. */
export function filesIn(root, folder = '') {
  const entries = readdirSync(join(root, folder)).flatMap((name) => {
    const [path, stats] = [join(folder, name), lstatSync(join(root, folder, name))];
    if (name === '.git' || name === '.lmas') return [];
    if (stats.isDirectory()) return Object.entries(filesIn(root, path));
    if (stats.isSymbolicLink()) return [[path, `-> ${readlinkSync(join(root, path))}`]];
    return [[stats.mode & 0o100 ? `${path}*` : path, readFileSync(join(root, path), 'latin1')]];
  });
  return Object.fromEntries(entries);
}

export function gitState(root) {
  return [git(root, 'for-each-ref'), git(root, 'ls-files', '--stage'), readFileSync(join(root, '.git/config'), 'utf8')];
}

/** Runs `work`, and calls `interfere` where it passes the crash point for the `step`th time. False if it never did. */
export async function atStep(step, interfere, work, point = 'file-write') {
  let passed = 0;
  process.env.LMAS_CRASH_AT = point;
  const kill = vi.spyOn(process, 'kill').mockImplementation(() => ++passed === step && interfere());
  const quiet = vi.spyOn(console, 'error').mockImplementation(() => {});
  try {
    await work();
  } finally {
    kill.mockRestore();
    quiet.mockRestore();
    delete process.env.LMAS_CRASH_AT;
  }
  return passed >= step;
}

/** Stops `work` at that step, as a kill would: the code under test cleans nothing up. False if it has fewer steps. */
export async function killedAt(step, work, point = undefined) {
  const killed = new Error('killed');
  let died = false;
  const die = () => {
    throw killed;
  };
  const survive = (error) => {
    if (error !== killed) throw error;
    died = true;
  };
  const fired = await atStep(step, die, () => work().catch(survive), point);
  expect(died).toBe(fired);
  return fired;
}

/** Calls `attempt` with 1, 2, 3 and so on, until its work ends before that step. Returns how many steps there were. */
export async function everyStep(attempt) {
  let step = 1;
  while (await attempt(step)) step += 1;
  return step - 1;
}
