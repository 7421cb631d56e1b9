import { isDeepStrictEqual } from 'node:util';
import type { Graph, GraphNode } from '../../machines/graph/graph.ts';
import { type Amendment, planAmendment, wouldHideConcern } from '../../machines/loop/amend.ts';
import type { Inputs } from '../../machines/loop/events.ts';
import { nodeOf } from '../../machines/loop/state.ts';
import { areNewTargets } from '../../machines/node/concerns/checks/changed-parts.ts';
import type { Check } from '../../machines/node/concerns/concern.ts';
import { LmasError } from '../errors.ts';
import type { LoopContext } from './context.ts';
import { reopenBy, requireFormat } from './requests.ts';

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
