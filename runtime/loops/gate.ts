import { neededPaths } from '../../machines/graph/graph.ts';
import { setupInputs } from '../../machines/graph/setup-inputs.ts';
import type { LoopEvent } from '../../machines/loop/events.ts';
import type { NodeState } from '../../machines/loop/state.ts';
import type { Check } from '../../machines/node/concerns/concern.ts';
import { runningGate } from '../../machines/node/context.ts';
import { reject } from '../../machines/node/verdicts.ts';
import { missingThing } from '../graphs/cannot-run.ts';
import { workspaceOf } from './context.ts';
import type { DrivenLoop } from './driver.ts';
import { askAbout, whatGateLacks } from './lacks.ts';
import { runCheck, setupCommand } from './run-check.ts';

export function findFiles(driven: DrivenLoop, node: NodeState): LoopEvent {
  const { id, gate } = node.spec;
  const missing = workspaceOf(driven, node).missing(neededPaths(gate));
  if (missing.length === 0) return { type: 'files.found', node: id };
  const folder = missing.find((path) => path === gate.dir);
  const question = folder && askAbout(driven, node, missingThing(driven.log.state.topology, id, 'folder', folder));
  if (question) return { type: 'node.blocked', node: id, question };
  return reject(node.snapshot, node, 'files', `Missing: ${missing.join(', ')}`);
}

/** The run's id is recorded before it starts, so that it starts at most once. */
export async function nameGate(driven: DrivenLoop, node: NodeState, isSwapped: boolean): Promise<LoopEvent> {
  const { failedOn } = node.snapshot.context;
  const isSameTree = !isSwapped && failedOn !== undefined && failedOn.tree === node.work?.last.tree;
  const isUnchanged = isSameTree && !(await workspaceOf(driven, node).wasTouchedSince(failedOn.at));
  const run = driven.log.world.clock.newLogId('lmas');
  return {
    type: 'gate.started',
    node: node.spec.id,
    run,
    ...(isSwapped && { isSwapped }),
    ...(isUnchanged && { isUnchanged }),
  };
}

export async function runGate(driven: DrivenLoop, node: NodeState): Promise<LoopEvent | undefined> {
  const { spec, snapshot, work, findings } = node;
  const gate = runningGate(snapshot.context);
  const isSwapped = gate === snapshot.context.swapped;
  const result = await runCheck(driven, {
    id: gate?.run ?? '',
    command: spec.gate,
    node: spec.id,
    folder: work?.worktree?.folder,
    swap: isSwapped ? async (): Promise<Check[]> => findings?.checks ?? [] : undefined,
  });
  if (!result) return undefined;
  const lacks = !isSwapped && result.outcome === 'failed' ? await whatGateLacks(driven, node, result) : undefined;
  return { type: 'gate.ended', node: spec.id, ...result, lacks };
}

/** Prepares the node's worktree with the graph's `setup`, unless it is prepared for its present lockfiles. */
export async function setUp(driven: DrivenLoop, { spec, snapshot, work }: NodeState): Promise<LoopEvent | undefined> {
  const { setup = '' } = driven.log.state.opening.graph.policy;
  const worktree = driven.workspaces.at(work?.worktree?.folder ?? '');
  const node = spec.id;
  const id = snapshot.context.setup?.run;
  if (id === undefined) {
    const isNeeded = await worktree.beginSetup(setup);
    return isNeeded
      ? { type: 'setup.started', node, run: driven.log.world.clock.newLogId('lmas') }
      : { type: 'setup.ended', node };
  }
  const result = await runCheck(driven, { id, command: setupCommand(setup), node, folder: worktree.folder });
  if (!result) return undefined;
  if (result.outcome === 'succeeded') {
    await worktree.endSetup(setup);
    return { type: 'setup.ended', node, result };
  }
  const changed = work ? (await worktree.changes(work.base.tree, work.last.tree)).map(({ path }) => path) : [];
  const isOwn = result.outcome === 'failed' && setupInputs(setup, changed).length > 0;
  return { type: 'setup.ended', node, result, isOwn };
}
