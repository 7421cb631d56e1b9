import { type Amendment, planAmendment } from '../../machines/loop/amend.ts';
import type { Inputs } from '../../machines/loop/events.ts';
import type { LoopContext } from './context.ts';
import { reopenBy, requireFormat } from './requests.ts';

/** Has the loop take up a changed graph, and says what that does to each node. */
export async function amendLoop(context: LoopContext, inputs: Inputs): Promise<Amendment> {
  requireFormat(context.log);
  let amendment = planAmendment(context.log.state, inputs.graph);
  await reopenBy(context, (state) => {
    amendment = planAmendment(state, inputs.graph);
    return { type: 'loop.amended', ...inputs, reopened: amendment.reopened, rechecked: amendment.rechecked };
  });
  return amendment;
}

/** The nodes that have changed the file `path` since the user last had the loop take up a graph. */
export async function editorsOf({ log, workspaces }: LoopContext, path: string): Promise<string[]> {
  const { nodes, graphEdits } = log.state;
  const editors: string[] = [];
  for (const { spec, work, findings } of nodes.values()) {
    if (!work || work.worktree || graphEdits.get(spec.id) === work.last.tree) continue;
    // An ignored file is in no snapshot, and a node that was cut short has not been looked at.
    const isNamed = findings?.concerns.some(({ kind, detail }) => kind === 'changed-rules' && detail.includes(path));
    const after = work.isBusy ? await workspaces.project.snapshot() : work.last.tree;
    const isListed = !work.isBusy && findings && findings.fileCount === findings.files.length;
    const changes = isListed ? findings.files : await workspaces.project.changes(work.base.tree, after);
    if (isNamed || changes.some((change) => change.path === path)) editors.push(spec.id);
  }
  return editors;
}
