import { resolve } from 'node:path';
import { type Amendment, planAmendment, wouldHideConcern } from '../../machines/loop/amend.ts';
import type { Inputs } from '../../machines/loop/events.ts';
import { type NodeState, nodeOf } from '../../machines/loop/state.ts';
import { LmasError } from '../errors.ts';
import { activityFile, readActivity } from './activity.ts';
import type { LoopContext } from './context.ts';
import { reopenBy, requireFormat } from './requests.ts';
import type { LoopLog } from './store.ts';

/** Has the loop take up a changed graph, and says what that does to each node. */
export async function amendLoop(context: LoopContext, inputs: Inputs): Promise<Amendment> {
  requireFormat(context.log);
  let amendment = planAmendment(context.log.state, inputs.graph);
  await reopenBy(context, (state) => {
    amendment = planAmendment(state, inputs.graph);
    const doubted = amendment.removed.find((id) => wouldHideConcern(state, nodeOf(state, id)));
    if (doubted !== undefined) {
      throw new LmasError(
        `${doubted} cannot be taken out of the graph: it has a concern or has changed a check, and nothing would show that.`,
        `Take its work back by \`lmas loop undo ${doubted}\`, or keep it in the graph with "skip: true".`,
      );
    }
    return { type: 'loop.amended', ...inputs, reopened: amendment.reopened, rechecked: amendment.rechecked };
  });
  return amendment;
}

/**
 * The nodes that may have changed the file `path` since the user last had the loop take up a graph. With `trustsJobs`,
 * a change while a node only sleeps is taken for the user's.
 */
export async function editorsOf(context: LoopContext, path: string, { trustsJobs = false } = {}): Promise<string[]> {
  const {
    log,
    workspaces: { project },
  } = context;
  const { nodes, graphEdits } = log.state;
  const isChanged = async (from: string, to: string): Promise<boolean> =>
    (await project.changes(from, to)).some((change) => change.path === path);
  const editors: string[] = [];
  for (const node of nodes.values()) {
    const { spec, work, findings } = node;
    if (!work || work.worktree) continue;
    // An ignored file is in no snapshot, so only a concern names it.
    const isNamed = findings?.concerns.some(({ kind, detail }) => kind === 'changed-rules' && detail.includes(path));
    const isListed = findings?.files.some((file) => file.path === path);
    const isKnown =
      isNamed ||
      isListed ||
      (findings?.fileCount !== findings?.files.length && (await isChanged(work.base.tree, work.last.tree)));
    const isSuspect =
      work.isBusy &&
      couldHaveWritten(log, node, path, trustsJobs) &&
      (await isChanged(work.last.tree, await project.snapshot()));
    if ((isKnown && graphEdits.get(spec.id) !== work.last.tree) || isSuspect) editors.push(spec.id);
  }
  return editors;
}

/** A turn that has only waited for its model since the file was saved has not written it. */
function couldHaveWritten(log: LoopLog, { snapshot }: NodeState, path: string, trustsJobs: boolean): boolean {
  const { store } = log.world;
  const { turn, session } = snapshot.context.conversation;
  if (!turn) return !trustsJobs;
  const seen = readActivity(log).get(session?.session ?? '');
  const savedAt = store.stat(resolve(log.state.opening.root, path))?.changedAt ?? 0;
  return !seen?.isWaitingForModel || savedAt <= (store.stat(activityFile(log))?.changedAt ?? Infinity);
}
