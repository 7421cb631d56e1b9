import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Graph, GraphNode } from '../../machines/graph/graph.ts';
import { type Amendment, planAmendment, wouldHideConcern } from '../../machines/loop/amend.ts';
import type { Inputs } from '../../machines/loop/events.ts';
import { type NodeState, nodeOf } from '../../machines/loop/state.ts';
import { areNewTargets } from '../../machines/node/concerns/checks/changed-parts.ts';
import type { Check } from '../../machines/node/concerns/concern.ts';
import { LmasError } from '../errors.ts';
import { activityFile, readActivity } from './activity.ts';
import type { LoopContext } from './context.ts';
import { reopenBy, requireFormat } from './requests.ts';
import type { LoopLog } from './store.ts';

/** Has the loop take up a changed graph, and says what that does to each node. */
export async function amendLoop(context: LoopContext, inputs: Inputs): Promise<Amendment> {
  requireFormat(context.log);
  let amendment = planAmendment(context.log.state, inputs.graph);
  const newChecks = await newChecksOf(context, inputs.graph);
  await reopenBy(context, (state) => {
    amendment = planAmendment(state, inputs.graph);
    const doubted = amendment.removed.find(
      (id) => wouldHideConcern(state, nodeOf(state, id)) || newChecks.some(({ node }) => node === id),
    );
    if (doubted !== undefined) {
      throw new LmasError(
        `${doubted} cannot be taken out of the graph: it has a concern or has changed a check, and nothing would show that.`,
        `Take its work back by \`lmas loop undo ${doubted}\`, or keep it in the graph with "skip: true".`,
      );
    }
    return { type: 'loop.amended', ...inputs, reopened: amendment.reopened, rechecked: amendment.rechecked, newChecks };
  });
  return amendment;
}

/** The files that nodes have changed, and that a new gate or a new `protect` turns into checks. */
async function newChecksOf(
  { log, examiner, workspaces }: LoopContext,
  graph: Graph,
): Promise<(Check & { node: string })[]> {
  const { nodes, start, opening } = log.state;
  const commandOf = ({ gate }: GraphNode): string => JSON.stringify([gate.command, gate.dir]);
  const known = new Set(opening.graph.nodes.map(commandOf));
  const added = { protect: graph.protect, nodes: graph.nodes.filter((spec) => !known.has(commandOf(spec))) };
  if (!start || (added.nodes.length === 0 && isDeepStrictEqual(graph.protect, opening.graph.protect))) return [];
  const commands = added.nodes.flatMap(({ gate }) => gate.command ?? []);
  const found = [];
  for (const { spec, work, findings } of nodes.values()) {
    if (!work || !findings?.fileCount) continue;
    const request = { start, base: work.base, now: work.last, graph: added, node: spec };
    const { checks } = await examiner.examine(workspaces.project, request);
    for (const check of checks) {
      const { path, parts } = check;
      if (findings.checks.some((old) => old.path === path)) continue;
      const [old = ''] = parts ? await workspaces.project.readAll(work.base.tree, [path]) : [];
      // A user who makes a gate of a target that the node added means that target, which has no older form.
      if (!parts || !areNewTargets(path, String(old), parts, commands)) found.push({ ...check, node: spec.id });
    }
  }
  return found;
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
