import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout } from 'node:timers/promises';
import { openExaminer } from '../../runtime/git/examine/examiner.ts';
import { openWorkspaces } from '../../runtime/git/workspaces.ts';
import { findProject } from '../../runtime/system/project.ts';
import { createStateFolder } from '../../runtime/system/state-folder.ts';
import { commit, git, write } from '../runtime/git/project.ts';
import { atMost, inTurns, median, type Row, timed } from './measure.ts';

const ROUNDS = 5;
/** Until a file is this old, every snapshot reads it again. */
const SETTLED_MS = 2000;

export async function benchWorkspace(scale = 1): Promise<Row[]> {
  return [
    ...(await inProject((root) => untrackedFiles(root, 100_000 * scale))),
    ...(await inProject((root) => worktrees(root, 20_000 * scale))),
  ];
}

/** All that a loop asks of its workspace before the first prompt, beside distinct untracked files of 1 kB. */
export async function untrackedFiles(root, count, perFolder = 1000) {
  commit(root, { 'a.txt': 'one\n' });
  for (let n = 0; n < count; n += 1)
    write(root, { [`data/${Math.floor(n / perFolder)}/${n}.txt`]: `${n}`.padEnd(1000) });
  await setTimeout(SETTLED_MS);
  const status = () => execFileSync('git', ['status', '-uall'], { cwd: root, maxBuffer: Infinity });
  const [statusMs] = await inTurns([status], ROUNDS);
  const usedBefore = kilobytesIn(root);
  const { project, logDir, workspaces } = openLoop(root);
  const delay = monitorEventLoopDelay({ resolution: 5 });
  delay.enable();
  const ms = await timed(async () => {
    await workspaces.project.keepIgnored();
    await openExaminer(project, logDir).checkpoint(workspaces.project);
    await workspaces.project.snapshot();
  });
  appendFileSync(join(root, 'data/0/0.txt'), 'more');
  await workspaces.project.snapshot();
  delay.disable();
  const name = `${count.toLocaleString('en')} untracked files`;
  return [
    atMost(`${name}: ${Math.round(ms)} ms before the first prompt, against git status -uall`, ms / statusMs, 25, 'x'),
    atMost(`${name}: longest hold of the event loop`, delay.max / 1e6, 200, ' ms'),
    atMost(`${name}: extra disk`, (kilobytesIn(root) - usedBefore) / 1000, 50, ' MB'),
  ];
}

/** Each node changes ten files in a folder that the node before it used. */
export async function worktrees(root, count) {
  const paths = Array.from({ length: count }, (_, n) => `src/${n % 400}/${n}.ts`);
  commit(root, Object.fromEntries(paths.map((path) => [path, `// ${path}\n`.repeat(200)])));
  const { workspaces } = openLoop(root);
  const { project } = workspaces;
  const runNode = async (node) => {
    const before = await project.snapshot();
    const tree = await workspaces.acquire(node, before, []);
    for (const path of paths.slice(0, 10)) appendFileSync(join(tree.folder, path), `// ${node}\n`);
    const result = await tree.land(node, { before, after: await tree.snapshot() }, { outputs: [], onlyOverlap: false });
    if (!('landed' in result)) throw new Error(`Node ${node} did not land.`);
    await workspaces.release(node);
  };
  const firstMs = await timed(() => runNode('first'));
  await setTimeout(SETTLED_MS);
  const times = [];
  for (let round = 0; round < ROUNDS; round += 1) times.push(await timed(() => runNode(`n${round}`)));
  await setTimeout(SETTLED_MS);
  const [snapshotMs] = await inTurns([project.snapshot], ROUNDS);
  const name = `${count.toLocaleString('en')} files`;
  return [
    atMost(
      `${name}: reusing a worktree and landing (a new one: ${Math.round(firstMs)} ms)`,
      median(times),
      2000,
      ' ms',
    ),
    atMost(`${name}: a repeated snapshot`, snapshotMs, 150, ' ms'),
  ];
}

export async function inProject(measure) {
  const [dir, stateHome] = [mkdtempSync(join(tmpdir(), 'lmas-bench-')), process.env.XDG_STATE_HOME];
  process.env.XDG_STATE_HOME = join(dir, 'state');
  try {
    git(dir, 'init', '--quiet', 'project');
    // Or git would pack the objects in the background, while we measure.
    git(join(dir, 'project'), 'config', 'gc.auto', '0');
    return await measure(join(dir, 'project'));
  } finally {
    process.env.XDG_STATE_HOME = stateHome ?? '';
    rmSync(dir, { recursive: true, force: true });
  }
}

function openLoop(root) {
  const project = findProject(root);
  const logDir = join(project.stateDir, 'loop');
  createStateFolder(project.stateDir);
  project.world.store.makeFolder(logDir);
  return { project, logDir, workspaces: openWorkspaces(project, logDir) };
}

/** `du` counts a file with two names once. */
function kilobytesIn(folder) {
  return Number.parseInt(execFileSync('du', ['-sk', folder], { encoding: 'utf8' }), 10);
}
