import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type GraphNode, neededPaths } from '../../machines/graph/graph.ts';
import { byCommand, isInWorktree } from '../../machines/loop/final-check.ts';
import { idsOf, type NodeState } from '../../machines/loop/state.ts';
import type { RunResult } from '../../machines/node/events.ts';
import { briefEnding, describeFailure } from '../../machines/node/owed-checks.ts';
import { forPeople } from '../../machines/node/report.ts';
import { LmasError } from '../../runtime/errors.ts';
import { openWorkspaces } from '../../runtime/git/workspaces.ts';
import { followUntil } from '../../runtime/log/follow.ts';
import type { LoopContext } from '../../runtime/loops/context.ts';
import { ignoredInputs } from '../../runtime/loops/examine.ts';
import { type CheckRun, runCheck, setupCommand } from '../../runtime/loops/run-check.ts';
import { runPaths } from '../../runtime/runs/paths.ts';
import { runStore } from '../../runtime/runs/store.ts';
import { cancelRun } from '../../runtime/runs/wait.ts';

/** `passed` is null for a gate that was not run. */
export type Recheck = { node: string; passed: boolean | null; reason?: string };

export type RecheckOptions = {
  onResult?(result: Recheck): void;
  /** Asked once for each command that would be submitted to Slurm, before any gate runs. */
  maySubmit?(node: GraphNode): Promise<boolean>;
  signal?: AbortSignal;
};

/** Runs the DONE nodes' gates on the project as it is now. It asks no model, and changes nothing in the loop. */
export async function recheckLoop(
  context: LoopContext,
  { onResult, maySubmit, signal }: RecheckOptions = {},
): Promise<Recheck[]> {
  const { log, workspaces } = context;
  const results: Recheck[] = [];
  const note = (ids: string[], reason?: string, passed: Recheck['passed'] = reason === undefined): void => {
    for (const result of ids.map((node) => ({ node, passed, reason }))) {
      results.push(result);
      onResult?.(result);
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
  const check = async (groups: NodeState[][], runner: LoopContext, folder?: string): Promise<void> => {
    for (const group of groups) {
      const [{ spec }] = group as [NodeState];
      const result = await runToEnd(runner, { command: spec.gate, node: spec.id, folder }, signal);
      const reason = forPeople(describeFailure("The gate's command", spec.gate.command ?? '', result));
      note(idsOf(group), result.outcome === 'succeeded' ? undefined : reason);
    }
  };
  const groups: NodeState[][] = [];
  for (const group of byCommand(runnable)) {
    const [{ spec }] = group as [NodeState];
    if (spec.gate.on !== 'slurm' || (await maySubmit?.(spec))) groups.push(group);
    else note(idsOf(group), 'It was not submitted to Slurm; --yes submits it.', null);
  }
  const isolated = groups.filter((group) =>
    isInWorktree(log.state, { kind: 'gate', nodes: idsOf(group), changers: [] }),
  );
  await check(
    groups.filter((group) => !isolated.includes(group)),
    context,
  );
  if (isolated.length > 0)
    await withWorktree(context, idsOf(isolated.flat()), signal, (runner, folder) => check(isolated, runner, folder));
  return results;
}

/** The user's tree may lack what `setup` installs. The worktree is not one of the loop's, which a driver may be using. */
async function withWorktree(
  context: LoopContext,
  ids: string[],
  signal: AbortSignal | undefined,
  use: (runner: LoopContext, folder: string) => Promise<void>,
): Promise<void> {
  const { project, log } = context;
  const dir = join(log.dir, 'kept', log.world.clock.newLogId('lmas'));
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const workspaces = openWorkspaces(project, dir);
  try {
    const runner = { ...context, workspaces };
    const { folder } = await workspaces.acquire(
      'recheck',
      await workspaces.project.snapshot(),
      ignoredInputs(log.state, ids),
    );
    const setup = await runToEnd(
      runner,
      { command: setupCommand(log.state.opening.graph.policy.setup), folder },
      signal,
    );
    if (setup.outcome !== 'succeeded')
      throw new LmasError(`The graph's setup ${briefEnding(setup)}`, 'Mend that, then recheck again.');
    await use(runner, folder);
  } finally {
    for (const path of [await workspaces.removeAll(), dir]) if (path) rmSync(path, { recursive: true, force: true });
  }
}

async function runToEnd(runner: LoopContext, check: Omit<CheckRun, 'id'>, signal?: AbortSignal): Promise<RunResult> {
  const { project, log } = runner;
  signal?.throwIfAborted();
  const id = log.world.clock.newLogId('lmas');
  const look = async (): Promise<RunResult | undefined> => {
    const result = await runCheck(runner, { ...check, id });
    if (signal?.aborted) await cancelRun(runStore(project).open(id));
    signal?.throwIfAborted();
    return result;
  };
  return followUntil(log.world, [runPaths(runStore(project).open(id).dir).jobStatus], look, { signal });
}
