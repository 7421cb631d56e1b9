import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { GraphFile, toGraph } from '../../machines/graph/graph-file.ts';
import { openExaminer } from '../../runtime/git/examine/examiner.ts';
import { openWorkspaces } from '../../runtime/git/workspaces.ts';
import { findProject } from '../../runtime/system/project.ts';
import { createStateFolder } from '../../runtime/system/state-folder.ts';
import { commit, git } from '../runtime/git/project.ts';
import { atMost, inTurns, type Row } from './measure.ts';

const FILES = 20_000;
const ROUNDS = 5;
const MOST_MS = 1000;
/** Until a file is this old, every snapshot reads it again. */
const SETTLED_MS = 2000;

/** Wall time of all that looking for concerns adds to a node which edits five sources and a test: snapshots included. */
export async function benchConcerns(count = FILES): Promise<Row[]> {
  const dir = mkdtempSync(join(tmpdir(), 'lmas-bench-'));
  const sources = Array.from({ length: count }, (_, index) => `src/part${index % 400}/file${index}.js`);
  const graph = toGraph(GraphFile.parse({ graph: { nodes: { task: { gate: { command: 'npm test' } } } } }));
  try {
    git(dir, 'init', '--quiet');
    // Or git would pack the objects in the background, while we measure.
    git(dir, 'config', 'gc.auto', '0');
    commit(dir, {
      ...Object.fromEntries(sources.map((path) => [path, `export default '${path}';\n`])),
      'package.json': '{"scripts": {"test": "node --test"}}',
      'test/a.test.js': '',
    });
    await setTimeout(SETTLED_MS);
    git(dir, 'status');
    const project = findProject(dir);
    const logDir = join(project.stateDir, 'loop');
    createStateFolder(project.stateDir);
    const workspace = openWorkspaces(project, logDir).project;
    const examiner = openExaminer(project, logDir);
    await workspace.keepIgnored();
    const start = await examiner.checkpoint(workspace);

    async function node() {
      const base = await examiner.checkpoint(workspace);
      for (const path of [...sources.slice(0, 5), 'test/a.test.js']) appendFileSync(join(dir, path), '// More.\n');
      const now = await examiner.checkpoint(workspace);
      const { checks } = await examiner.examine(workspace, { start, base, now, graph, node: graph.nodes[0] });
      if (checks.length !== 1) throw new Error('The changed test was not found.');
      // Before and after the gate.
      await examiner.checkpoint(workspace);
      await examiner.checkpoint(workspace);
    }
    const [ms] = await inTurns([node], ROUNDS);
    return [
      atMost(
        `concerns: four checkpoints and one examination, in ${count.toLocaleString('en')} files`,
        ms,
        MOST_MS,
        ' ms',
      ),
    ];
  } finally {
    rmSync(dir, { recursive: true });
  }
}
