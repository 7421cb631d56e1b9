import type { Gate } from '../graph/graph.ts';
import { type Check, listNames } from '../node/concerns/concern.ts';
import type { RunResult } from '../node/events.ts';
import { briefEnding, endingOf } from '../node/owed-checks.ts';
import { foundConcerns } from '../node/task.ts';
import { isOnlyInWorktree } from '../node/work.ts';
import { allowedKinds } from './concerns.ts';
import type { FinalPlan, FinalRun } from './events.ts';
import { type FinalCheck, idsOf, type LoopState, type NodeState, nodeOf } from './state.ts';

// A later node can break an earlier gate, or weaken a later one's test. So every gate is checked again at the end.

const LONGEST_REPEATED_MS = 600_000;
const MOST_LOST_RUNS = 3;

/** The DONE nodes whose gates count at the end, the latest to finish first. */
export function gatedNodes(state: LoopState): NodeState[] {
  return [...state.nodes.values()]
    .filter(
      ({ snapshot, spec: { gate } }) =>
        snapshot.value === 'done' && (gate.command !== undefined || gate.filesExist.length > 0),
    )
    .filter((node) => !allowedKinds(state, node).includes('broken-gate'))
    .sort((a, b) => b.lastStep - a.lastStep);
}

/** The checks that `changers` changed, the earliest node's first, less those that a later node was allowed to change. */
export function checksOf(state: LoopState, changers: string[]): { node: NodeState; check: Check }[] {
  let checks: { node: NodeState; check: Check }[] = [];
  for (const node of checkChangers(state)) {
    if (changers.includes(node.spec.id))
      checks.push(...(node.findings?.checks ?? []).map((check) => ({ node, check })));
    else if (areChangesKnown(state, node)) checks = checks.filter(({ check }) => !pathsOf(node).includes(check.path));
  }
  return checks;
}

/** Nodes by their gate's command, so that identical commands run once. */
export function byCommand(nodes: NodeState[]): NodeState[][] {
  const groups = new Map<string, NodeState[]>();
  for (const node of nodes) {
    const { command, dir, on, sbatch } = node.spec.gate;
    const key = JSON.stringify([command, dir, on, sbatch]);
    if (command !== undefined)
      groups
        .set(key, groups.get(key) ?? [])
        .get(key)
        ?.push(node);
  }
  return [...groups.values()];
}

/** `current` are the nodes whose gates have seen the final tree already. */
export function planRuns(
  state: LoopState,
  nodes: NodeState[],
  current: Set<NodeState>,
): Pick<FinalPlan, 'runs' | 'unchecked'> {
  const changers = checkChangers(state).filter((node) => !areChangesKnown(state, node));
  const runs: FinalRun[] = [];
  const unchecked: FinalPlan['unchecked'] = [];
  for (const group of byCommand(nodes)) {
    const sets = changerSets(group, changers, current);
    const why = group.map(({ spec, evidence }) => whyNotRepeated(spec.gate, evidence?.ms ?? 0)).find(Boolean);
    if (why === undefined)
      runs.push(...sets.map((set): FinalRun => ({ kind: 'gate', nodes: idsOf(group), changers: idsOf(set) })));
    else if (sets.length > 0) unchecked.push(...idsOf(group).map((node) => ({ node, why })));
  }
  const needsSetup = runs.some((run) => isInWorktree(state, run));
  return { runs: needsSetup ? [{ kind: 'setup', nodes: [], changers: [] }, ...runs] : runs, unchecked };
}

/** The user's tree may lack what `setup` installs for the nodes, so their gates run in a worktree once more. */
export function isInWorktree(state: LoopState, { kind, nodes }: FinalRun): boolean {
  const isIsolated = (id: string): boolean => nodeOf(state, id).snapshot.context.isIsolated;
  return state.opening.graph.policy.setup !== undefined && (kind === 'setup' || nodes.every(isIsolated));
}

export function beginFinalCheck(state: LoopState, plan: FinalPlan): void {
  for (const node of state.nodes.values()) Object.assign(node, { finalConcerns: [], whyUnchecked: undefined });
  for (const { node, why } of plan.unchecked) nodeOf(state, node).whyUnchecked = why;
  for (const { node, paths } of plan.missing) {
    nodeOf(state, node).finalConcerns.push({
      kind: 'broken-gate',
      detail: `The final tree lacks ${listNames(paths)}.`,
    });
  }
  state.final = plan.runs.length === 0 ? 'done' : { ...plan, runs: [...plan.runs], lostRuns: 0 };
}

export function endFinalRun(state: LoopState, final: FinalCheck, result: RunResult | undefined): void {
  final.run = undefined;
  if (result?.outcome === 'lost' && ++final.lostRuns < MOST_LOST_RUNS) return;
  const run = final.runs.shift();
  if (run && result?.outcome === 'succeeded') {
    // A gate that has passed without its service cannot fail for the lack of it.
    for (const id of run.nodes) Object.assign(nodeOf(state, id).evidence ?? {}, { hasServices: false });
  } else if (run && result) {
    if (run.kind === 'setup') final.failedSetup = briefEnding(result);
    else blame(state, final, run, result);
  }
  if (final.runs.length === 0) state.final = 'done';
}

function blame(state: LoopState, final: FinalCheck, run: FinalRun, result: RunResult): void {
  const nodes = run.nodes.map((id) => nodeOf(state, id));
  // Further runs of a gate that has failed would say nothing new.
  while (final.runs.length > 0 && final.runs[0]?.nodes[0] === run.nodes[0]) final.runs.shift();
  if (nodes.every(({ evidence }) => evidence?.hasServices)) {
    for (const node of nodes) node.whyUnchecked = 'it needs a service, which ended with its attempt';
  } else if (run.changers.length === 0) {
    const detail = `The gate passed once, and on the final tree it ${endingOf(result)}: ${nodes[0]?.spec.gate.command}`;
    for (const node of nodes) node.finalConcerns.push({ kind: 'broken-gate', detail });
  } else {
    const evidence = `${nodes[0]?.spec.gate.command}\n${result.report}`;
    const changers = run.changers.map((id) => nodeOf(state, id));
    const named = changers.filter((node) => pathsOf(node).some((path) => evidence.includes(path.replace(/.*\//, ''))));
    for (const node of named.length > 0 ? named : changers) {
      const detail = `The gate of ${listNames(run.nodes)} fails with the checks as they were. This node changed ${listNames(pathsOf(node))}.`;
      node.finalConcerns.push({ kind: 'changed-checks', detail });
    }
  }
}

/** For each run that a gate needs, the nodes whose changes to the checks are taken back for it. */
function changerSets(group: NodeState[], changers: NodeState[], current: Set<NodeState>): NodeState[][] {
  const sets: NodeState[][] = group.some((node) => current.has(node)) ? [] : [[]];
  // A node's own second run has shown the same, if no other node changed a check.
  if (changers.some((node) => changers.length > 1 || !(current.has(node) && group.includes(node)))) sets.push(changers);
  // A test that one node added to a file and a later one gutted is in neither the first nor the last version of it.
  const passedAt = Math.min(...group.map(({ lastStep }) => lastStep));
  const earlier = new Set(changers.filter((node) => node.lastStep <= passedAt).flatMap(pathsOf));
  const later = changers.filter((node) => node.lastStep > passedAt);
  return later.flatMap(pathsOf).some((path) => earlier.has(path)) ? [...sets, later] : sets;
}

/** The nodes whose changes to checks are in the user's tree, the earliest first. */
export function checkChangers({ nodes }: LoopState): NodeState[] {
  return [...nodes.values()]
    .filter((node) => pathsOf(node).length > 0 && !isOnlyInWorktree(node.work))
    .sort((a, b) => a.lastStep - b.lastStep);
}

/** Whether its changes to the checks need no final check: they are allowed, or are a concern of its own already. */
export function areChangesKnown(state: LoopState, node: NodeState): boolean {
  const found = foundConcerns(node.snapshot.context, node.findings).map(({ kind }) => kind);
  return [...allowedKinds(state, node), ...found].includes('changed-checks');
}

function pathsOf({ findings }: NodeState): string[] {
  return findings?.checks.map(({ path }) => path) ?? [];
}

function whyNotRepeated({ on }: Gate, ms: number): string | undefined {
  if (on === 'slurm') return 'it runs on Slurm';
  return ms > LONGEST_REPEATED_MS ? 'it took over ten minutes' : undefined;
}
