import type { Effect } from '../log-definition.ts';
import type { Pause, Usage } from '../node/events.ts';
import { addUsage, diagnosisOf, NO_USAGE, subtractUsage } from '../node/history.ts';
import { type NodeAction, type NodeStep, owedInPause, owedNode } from '../node/owed.ts';
import { DAY_MS } from '../node/owed-turn.ts';
import type { Task } from '../node/task.ts';
import { allowedKinds, doubtedNodes } from './concerns.ts';
import type { LoopEvent, Notice } from './events.ts';
import { gatedNodes } from './final-check.ts';
import { limitsOf, nextNodeEvent } from './schedule.ts';
import { isSettled, type LoopState, type NodeState } from './state.ts';

export type LoopAction =
  | (NodeAction & { node: string })
  | { do: 'prepare' | 'baseline' | 'plan-final' | 'name-final' | 'run-final' | 'finish-undo' }
  | { do: 'tidy'; node?: string }
  | { do: 'announce'; notice: Notice };

/** Effects for different nodes, or for a node and the loop, may be performed at the same time. */
export type Owed = Effect<LoopEvent, LoopAction> & { node?: string };

/** What the loop's driver owes it: at most one effect for each node, and one for the loop. */
export function owedLoop(state: LoopState, now: number): Owed[] {
  if (state.undoing) return [{ do: 'finish-undo' }];
  const { loop, notice } = state;
  const tidying = new Set(state.cleanups.map(({ node }) => node?.spec.id));
  const owed: Owed[] = [...tidying].flatMap((node) => (isBehindCommit(state, node) ? [] : { do: 'tidy', node }));
  for (const node of state.active) {
    const step = tidying.has(node.spec.id) ? undefined : stepOf(state, node, now);
    if (step) owed.push({ ...('type' in step ? { do: 'record', event: step } : step), node: node.spec.id });
  }
  if (tidying.has(undefined)) return owed;
  // The user hears of a pause or an end once all has stopped, unless stopping is what keeps failing.
  const isQuiet = loop.value === 'running' || owed.length === 0 || loop.context.pause?.cause === 'error';
  if (notice) return isQuiet ? [{ do: 'announce', notice }, ...owed] : owed;
  const own = loop.value === 'running' ? ownStep(state) : undefined;
  return own ? [own, ...owed] : owed;
}

/** The next step if it needs no driver: a skip, or the end. Any process may record it. */
export function bookkeeping(state: LoopState): LoopEvent | undefined {
  if (state.loop.value !== 'running' || state.undoing) return undefined;
  const next = nextNodeEvent(state);
  if (next) return next.type === 'node.skipped' ? next : undefined;
  if (state.active.size > 0 || (state.final !== 'done' && gatedNodes(state).length > 0)) return undefined;
  if (![...state.nodes.values()].every(isSettled)) return { type: 'loop.ended', outcome: 'incomplete' };
  return { type: 'loop.ended', outcome: doubtedNodes(state).length > 0 ? 'unverified' : 'completed' };
}

/** Why a loop whose driver died must not go on unasked. `activeAt` is the last sign of life of it or its jobs. */
export function doubtAboutRestart(
  state: LoopState,
  { branch, activeAt }: { branch: string | undefined; activeAt: number },
  now: number,
): Pause | undefined {
  const reason = changeOfBranch(state, branch);
  if (reason) return { cause: 'branch', reason };
  return now - activeAt >= DAY_MS ? { cause: 'stale', reason: 'nothing has happened for 24 hours' } : undefined;
}

/** A clause that says so, if `branch` is not the one that the user gave the loop. */
export function changeOfBranch(state: LoopState, branch: string | undefined): string | undefined {
  if (branch === state.branch) return undefined;
  return `the git branch changed from ${state.branch ?? 'no branch'} to ${branch ?? 'no branch'}`;
}

/** `unrecorded` is what the running turns have used so far. */
export function overBudget({ opening, usage, budgetBase }: LoopState, unrecorded: Usage = NO_USAGE): Pause | undefined {
  const { maxTokens = Infinity, maxCostUsd = Infinity } = opening.graph.policy;
  const { tokens, cost } = subtractUsage(addUsage(usage, unrecorded), budgetBase);
  if (tokens >= maxTokens) return { cause: 'budget', reason: `it has reached max_tokens (${maxTokens})` };
  if (cost >= maxCostUsd) return { cause: 'budget', reason: `it has reached max_cost_usd (${maxCostUsd})` };
  return undefined;
}

export function taskOf(state: LoopState, node: NodeState): Task {
  const { spec, attempts, findings } = node;
  const diagnosis = diagnosisOf(attempts.at(-1)) ?? diagnosisOf(attempts.at(-2));
  return {
    spec,
    policy: state.opening.graph.policy,
    lacksUpstream: state.frontier.unmet(spec.id).length > 0,
    cause: diagnosis?.cause ?? attempts.at(-1)?.failure?.reason ?? '',
    findings,
    allowed: allowedKinds(state, node),
  };
}

function stepOf(state: LoopState, node: NodeState, now: number): NodeStep | undefined {
  // A loop of format 1 has no baseline until its new driver takes one, and nothing can be examined without it.
  if (state.loop.value !== 'running')
    return owedInPause(node.snapshot, node.spec.id, Boolean(state.start && node.work?.isBusy));
  if (!state.start) return undefined;
  return owedNode(node.snapshot, taskOf(state, node), { ...limitsOf(state, node), budget: overBudget(state) }, now);
}

function ownStep(state: LoopState): Owed | undefined {
  const { final } = state;
  if (!state.isPrepared) return { do: 'prepare' };
  if (!state.start) return { do: 'baseline' };
  // Nothing starts while something that was dropped may still be writing.
  if (state.cleanups.length > 0) return undefined;
  const event = nextNodeEvent(state) ?? bookkeeping(state);
  if (event) return { do: 'record', event };
  if (state.active.size > 0 || final === 'done') return undefined;
  if (final === 'due') return { do: 'plan-final' };
  if (final.failedSetup === undefined) return { do: final.run === undefined ? 'name-final' : 'run-final' };
  const reason = `the setup of the worktree for the final check ${final.failedSetup}`;
  return { do: 'record', event: { type: 'loop.paused', cause: 'setup', reason } };
}

/** Commits are made one at a time, in the order in which their nodes were done. */
function isBehindCommit({ cleanups }: LoopState, id: string | undefined): boolean {
  const own = cleanups.find(({ node }) => node?.spec.id === id);
  return own?.commits === true && cleanups.find(({ commits }) => commits) !== own;
}
