import { neededPaths } from '../../machines/graph/graph.ts';
import type { FinalRun, LoopEvent } from '../../machines/loop/events.ts';
import { checksOf, gatedNodes, isInWorktree, planRuns } from '../../machines/loop/final-check.ts';
import { idsOf, type NodeState, nodeOf } from '../../machines/loop/state.ts';
import type { Check } from '../../machines/node/concerns/concern.ts';
import { linesOf, unformatted, without } from '../../machines/node/concerns/lines.ts';
import { movementOf, type Work } from '../../machines/node/work.ts';
import type { Workspace } from '../ports/workspace.ts';
import { workspaceAt } from './context.ts';
import type { DrivenLoop } from './driver.ts';
import { ignoredInputs } from './examine.ts';
import { linesWritten } from './findings.ts';
import { runCheck, setupCommand } from './run-check.ts';

export async function planFinalCheck({ log, workspaces: { project } }: DrivenLoop): Promise<LoopEvent> {
  const tree = await project.snapshot();
  const gated = gatedNodes(log.state);
  const current = new Set<NodeState>();
  // No snapshot shows the ignored files that a worktree landed or left.
  const withIgnored = [...log.state.nodes.values()].filter(({ attempts }) => attempts.at(-1)?.ignored);
  const ignoredAt = Math.max(0, ...withIgnored.map(({ lastStep }) => lastStep));
  // Once one gate has seen an older tree, all that finished before it have too.
  for (const node of gated.filter(({ spec }) => spec.gate.command !== undefined)) {
    if (node.lastStep <= ignoredAt) break;
    if (!node.evidence?.tree || movementOf(await project.changes(node.evidence.tree, tree))) break;
    // A later node may have changed only ignored files.
    const isLast = node.lastStep === log.state.steps;
    if (!isLast && (await project.wasTouchedSince(node.attempts.at(-1)?.updatedAt ?? 0))) break;
    current.add(node);
  }
  const missing = gated.flatMap(({ spec }) => {
    const paths = project.missing(neededPaths(spec.gate));
    return paths.length > 0 ? { node: spec.id, paths } : [];
  });
  const runnable = gated.filter(({ spec }) => !missing.some(({ node }) => node === spec.id));
  return { type: 'final.planned', tree, missing, ...planRuns(log.state, runnable, current) };
}

export async function nameFinalRun({ log, workspaces }: DrivenLoop): Promise<LoopEvent | undefined> {
  const { final, opening } = log.state;
  const run = typeof final === 'object' && final.runs[0];
  if (!run) return undefined;
  const started = { type: 'final.started', run: log.world.clock.newLogId('lmas') } as const;
  if (!isInWorktree(log.state, run)) return started;
  const worktree = await workspaces.acquire(
    `final ${final.tree}`,
    final.tree,
    ignoredInputs(log.state, idsOf(gatedNodes(log.state))),
  );
  const isNeeded = run.kind === 'gate' || (await worktree.beginSetup(opening.graph.policy.setup ?? ''));
  return isNeeded ? { ...started, folder: worktree.folder } : { type: 'final.ended' };
}

export async function runFinal(driven: DrivenLoop): Promise<LoopEvent | undefined> {
  const { state } = driven.log;
  if (typeof state.final !== 'object') return undefined;
  const {
    runs: [run],
    run: id = '',
    folder,
    tree,
  } = state.final;
  const [node] = run?.nodes ?? [];
  const result = await runCheck(driven, {
    id,
    command: node === undefined ? setupCommand(state.opening.graph.policy.setup) : nodeOf(state, node).spec.gate,
    node,
    folder,
    swap:
      run && run.changers.length > 0 ? (): Promise<Check[]> => originalChecks(driven, run, folder, tree) : undefined,
  });
  return result && { type: 'final.ended', result };
}

async function originalChecks(
  driven: DrivenLoop,
  { changers }: FinalRun,
  folder: string | undefined,
  tree: string,
): Promise<Check[]> {
  const workspace = workspaceAt(driven, folder);
  const checks = checksOf(driven.log.state, changers);
  const lastChangers = new Map(checks.map(({ node, check }) => [check.path, node]));
  const edited = new Map<string, Work>();
  for (const node of new Set(lastChangers.values())) {
    const { work } = node;
    for (const { path } of await workspace.changes(work?.last.tree ?? tree, tree))
      if (work && lastChangers.get(path) === node) edited.set(path, work);
  }
  const originals: Check[] = [];
  for (const { check } of checks) {
    const work = check.parts ? undefined : edited.get(check.path);
    originals.push(...(work ? await withLaterEdit(workspace, check, work, tree) : [check]));
  }
  return driven.examiner.combine(workspace, originals, tree);
}

/** A check that the user has edited since `work` goes back with their edit, as the old one alone may no longer fit the code. */
async function withLaterEdit(workspace: Workspace, check: Check, work: Work, tree: string): Promise<Check[]> {
  const { path } = check;
  const merged = await workspace.rebase(check.tree, work.last.tree, tree);
  if ((await workspace.changes(check.tree, merged)).some((change) => change.path === path))
    return [{ path, tree: merged }];
  // The edits conflict. The check is the user's if they have removed it, or all that the node wrote in it.
  const now = (await workspace.read(tree, path))?.toString();
  const written = unformatted(await linesWritten(workspace, work, [path]));
  const isRewritten = written.size > 0 && without(written, unformatted(linesOf(now))).size === written.size;
  return now === undefined || isRewritten ? [] : [check];
}
