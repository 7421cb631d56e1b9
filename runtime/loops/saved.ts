import type { NodeState } from '../../machines/loop/state.ts';
import { withoutLogs } from '../../machines/node/work.ts';
import type { LoopContext } from './context.ts';
import { MOST_FILES } from './findings.ts';

/** The node's `saved`, with what else the user has saved in their `tree` during the loop and has not committed. */
export async function savedFiles(context: LoopContext, node: NodeState, tree: string): Promise<string[] | undefined> {
  const { state } = context.log;
  const nodes = [...state.nodes.values(), ...state.removed];
  const [latest] = nodes
    .flatMap(({ work }) => (work && !work.worktree ? work : []))
    .sort((a, b) => (b.at ?? 0) - (a.at ?? 0));
  const changed = latest?.isBusy ? [] : await changedByUser(context, nodes, (latest?.last ?? state.start)?.tree, tree);
  const uncommitted = await context.examiner.uncommitted([...(latest?.saved ?? []), ...changed]);
  const paths = new Set([...(node.work?.saved ?? []), ...uncommitted]);
  return paths.size > 0 ? [...paths].slice(-MOST_FILES) : undefined;
}

/** The files of `tree` that are not as the loop `left` them. */
async function changedByUser(
  { workspaces }: LoopContext,
  nodes: NodeState[],
  left: string | undefined,
  tree: string,
): Promise<Set<string>> {
  const changedSince = async (from = tree): Promise<Set<string>> =>
    new Set(withoutLogs(await workspaces.project.changes(from, tree)).map(({ path }) => path));
  let paths = await changedSince(left);
  // A landing or an undo can bring another node's version of a file.
  for (const { work, findings } of nodes) {
    if (!findings?.files.some(({ path }) => paths.has(path))) continue;
    const changed = await changedSince(work?.last.tree);
    const written = new Set(findings.files.map(({ path }) => path));
    paths = new Set([...paths].filter((path) => changed.has(path) || !written.has(path)));
  }
  return paths;
}
