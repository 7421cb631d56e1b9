import { neededPaths } from '../../machines/graph/graph.ts';
import { byCommand } from '../../machines/loop/final-check.ts';
import { idsOf, type NodeState } from '../../machines/loop/state.ts';
import { endingOf } from '../../machines/node/owed-checks.ts';
import { followUntil } from '../../runtime/log/follow.ts';
import type { LoopContext } from '../../runtime/loops/context.ts';
import { runCheck } from '../../runtime/loops/run-check.ts';
import { runPaths } from '../../runtime/runs/paths.ts';
import { runStore } from '../../runtime/runs/store.ts';

export type Recheck = { node: string; passed: boolean; reason?: string };

/** Runs the DONE nodes' gates on the project as it is now. It asks no model, and changes nothing in the loop. */
export async function recheckLoop(context: LoopContext, onResult: (result: Recheck) => void): Promise<Recheck[]> {
  const { project, log, workspaces } = context;
  const results: Recheck[] = [];
  const note = (ids: string[], reason?: string): void => {
    for (const result of ids.map((node) => ({ node, passed: reason === undefined, reason }))) {
      results.push(result);
      onResult(result);
    }
  };
  const runnable: NodeState[] = [];
  for (const node of [...log.state.nodes.values()].filter(({ snapshot }) => snapshot.value === 'done')) {
    const { id, gate } = node.spec;
    const missing = workspaces.project.missing(neededPaths(gate));
    if (missing.length > 0) note([id], `Missing: ${missing.join(', ')}`);
    else if (gate.command !== undefined) runnable.push(node);
    else if (gate.filesExist.length > 0) note([id]);
  }
  for (const group of byCommand(runnable)) {
    const [{ spec }] = group as [NodeState];
    const check = { id: log.world.clock.newLogId('lmas'), command: spec.gate, node: spec.id };
    const status = runPaths(runStore(project).open(check.id).dir).jobStatus;
    const result = await followUntil(log.world, [status], () => runCheck(context, check));
    note(
      idsOf(group),
      result.outcome === 'succeeded'
        ? undefined
        : `The gate's command ${endingOf(result)}.\nCommand: ${spec.gate.command}\n${result.report}`,
    );
  }
  return results;
}
