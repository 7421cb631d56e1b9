import type { Effect } from '../log-definition.ts';
import type { Usage } from '../node/events.ts';
import { addUsage, diagnosisOf, NO_USAGE, subtractUsage } from '../node/history.ts';
import { type NodeAction, owedNode } from '../node/owed.ts';
import { DAY_MS } from '../node/owed-turn.ts';
import type { Task } from '../node/verdicts.ts';
import type { LoopEvent, Notice, Pause } from './events.ts';
import { currentNode, isSettled, type LoopState, type NodeState } from './state.ts';

export type LoopAction = NodeAction | { do: 'prepare' | 'tidy' } | { do: 'announce'; notice: Notice };

type Owed = Effect<LoopEvent, LoopAction>;

/** What the loop's driver owes it. */
export function owedLoop(state: LoopState, now: number): Owed[] {
  const { loop, active, pendingCleanup, notice } = state;
  if (pendingCleanup) return [{ do: 'tidy' }];
  if (loop.value === 'paused' && active?.snapshot.context.conversation.turn) {
    if (active.snapshot.context.conversation.turn.stopping) return [{ do: 'stop' }];
    return [{ do: 'record', event: { type: 'turn.stopping', node: active.spec.id, cause: 'pause' } }];
  }
  if (notice) return [{ do: 'announce', notice }];
  if (loop.value !== 'running') return [];
  if (!loop.context.defaultModels) return [{ do: 'prepare' }];
  const event = bookkeeping(state);
  if (event) return [{ do: 'record', event }];
  const node = currentNode(state);
  return node ? owedNode(node.snapshot, taskOf(state, node), now, overBudget(state)) : [];
}

/** The next step if it needs no host: a skip, or the end. Any process may record it. */
export function bookkeeping(state: LoopState): LoopEvent | undefined {
  if (state.loop.value !== 'running' || state.active) return undefined;
  const next = currentNode(state);
  if (!next)
    return { type: 'loop.ended', outcome: [...state.nodes.values()].every(isSettled) ? 'completed' : 'incomplete' };
  const node = next.spec.id;
  if (next.spec.skip && !next.isWanted) {
    return { type: 'node.skipped', node, why: 'marked', reason: 'the graph marks it skip' };
  }
  const edge = state.frontier.blocker(node);
  if (!edge) return undefined;
  const fate = state.frontier.status(edge.from) === 'FAIL' ? 'failed' : 'was skipped';
  return { type: 'node.skipped', node, why: 'upstream', reason: `${edge.from} ${fate}` };
}

/** Why a loop whose driver died must not go on unasked. `activeAt` is the last sign of life of it or its jobs. */
export function doubtAboutRestart(
  state: LoopState,
  { branch, activeAt }: { branch: string | undefined; activeAt: number },
  now: number,
): Pause | undefined {
  if (branch !== state.branch) {
    const [before, after] = [state.branch, branch].map((name) => name ?? 'no branch');
    return { cause: 'branch', reason: `the git branch changed from ${before} to ${after}` };
  }
  return now - activeAt >= DAY_MS ? { cause: 'stale', reason: 'nothing has happened for 24 hours' } : undefined;
}

function taskOf({ opening, frontier }: LoopState, { spec, attempts }: NodeState): Task {
  const diagnosis = diagnosisOf(attempts.at(-1)) ?? diagnosisOf(attempts.at(-2));
  return {
    spec,
    policy: opening.graph.policy,
    lacksUpstream: frontier.unmet(spec.id).length > 0,
    cause: diagnosis?.cause ?? attempts.at(-1)?.failure?.reason ?? '',
  };
}

/** `unrecorded` is what the current turn has used so far. */
export function overBudget({ opening, usage, budgetBase }: LoopState, unrecorded: Usage = NO_USAGE): Pause | undefined {
  const { maxTokens = Infinity, maxCostUsd = Infinity } = opening.graph.policy;
  const { tokens, cost } = subtractUsage(addUsage(usage, unrecorded), budgetBase);
  if (tokens >= maxTokens) return { cause: 'budget', reason: `it has reached max_tokens (${maxTokens})` };
  if (cost >= maxCostUsd) return { cause: 'budget', reason: `it has reached max_cost_usd (${maxCostUsd})` };
  return undefined;
}
