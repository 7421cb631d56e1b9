import type { NodeState } from '../../machines/loop/state.ts';
import { withoutLogs } from '../../machines/node/work.ts';
import type { LoopContext } from './context.ts';
import { MOST_FILES } from './findings.ts';

/** The node's `saved`, with the files of the user's `tree` that are not as the loop last left them. */
export async function savedFiles(context: LoopContext, node: NodeState, tree: string): Promise<string[] | undefined> {
  const paths = new Set([...(node.work?.saved ?? []), ...(await changedByUser(context, tree))]);
  return paths.size > 0 ? [...paths].slice(-MOST_FILES) : undefined;
}

async function changedByUser({ log, workspaces }: LoopContext, tree: string): Promise<Set<string>> {
  const changedSince = async (from = tree): Promise<Set<string>> =>
    new Set(withoutLogs(await workspaces.project.changes(from, tree)).map(({ path }) => path));
  const nodes = [...log.state.nodes.values(), ...log.state.removed];
  const [latest] = nodes
    .flatMap(({ work }) => (work && !work.worktree ? work : []))
    .sort((a, b) => (b.at ?? 0) - (a.at ?? 0));
  if (latest?.isBusy) return new Set();
  let paths = await changedSince((latest?.last ?? log.state.start)?.tree);
  // A landing or an undo can bring another node's version of a file.
  for (const { work, findings } of nodes) {
    if (!findings?.files.some(({ path }) => paths.has(path))) continue;
    const changed = await changedSince(work?.last.tree);
    const written = new Set(findings.files.map(({ path }) => path));
    paths = new Set([...paths].filter((path) => changed.has(path) || !written.has(path)));
  }
  return paths;
}
