import type { NodeStatus } from '../graph/graph.ts';
import type { Usage } from '../node/events.ts';
import { usageOf } from '../node/history.ts';
import { outageOf } from '../node/owed-turn.ts';
import { phaseOf, type Question, questionOf, statusOf } from '../node/view.ts';
import type { LoopSnapshot } from './machine.ts';
import { isOpen, isSettled, type LoopState, type NodeState } from './state.ts';

/** A running loop is `waiting` if it needs a person, and `interrupted` if its driver is dead. */
export type LoopStatus = LoopSnapshot['value'] | 'waiting' | 'interrupted';

export type NodeView = Usage & {
  id: string;
  name: string;
  status: NodeStatus;
  attempts: number;
  ms: number;
  /** What it is doing, or why it did not end as DONE. */
  note?: string;
};

/** A `lmas loop` subcommand and its argument. */
export type NextStep = { command: 'run' | 'resume' | 'answer' | 'retry'; argument?: string };

export type LoopSummary = {
  status: LoopStatus;
  /** What the loop is doing, or why it is not: a clause. */
  detail?: string;
  question?: Question & { node: string };
  /** What the user can do to move it on. Absent while it moves by itself, and once nothing is left to do. */
  next?: NextStep;
};

export type LoopView = LoopSummary & Usage & { file: string; ms: number; nodes: NodeView[] };

/** `isDriven` says whether the loop's driver is alive, which no log can. */
export function viewLoop(state: LoopState, isDriven: boolean, now: number): LoopView {
  const { opening, usage, endedAt = now } = state;
  return {
    ...summarizeLoop(state, isDriven),
    file: opening.file.path,
    ms: endedAt - opening.at,
    ...usage,
    nodes: [...state.nodes.values()].map((node) => viewNode(state, node, now)),
  };
}

export function summarizeLoop(state: LoopState, isDriven: boolean): LoopSummary {
  const { loop, active } = state;
  const asked = active && questionOf(active.snapshot);
  const question = asked && { ...asked, node: active.spec.id };
  switch (loop.value) {
    case 'running':
      if (question) {
        const detail = `${question.node} ${question.kind === 'blocked' ? 'is blocked' : 'asks for a permission'}`;
        const argument = question.kind === 'blocked' ? 'TEXT' : 'yes|always|no';
        return { status: 'waiting', detail, question, next: { command: 'answer', argument } };
      }
      if (!isDriven) return { status: 'interrupted', detail: 'no host is driving it', next: { command: 'run' } };
      return { status: 'running', detail: active && `${active.spec.id}: ${activityOf(active)}` };
    case 'paused':
      return {
        status: 'paused',
        detail: loop.context.pause?.reason,
        question,
        next: { command: isDriven ? 'resume' : 'run' },
      };
    case 'incomplete':
      return summarizeIncomplete(state);
    case 'completed':
    case 'cancelled':
      return { status: loop.value, detail: loop.context.reason };
  }
}

function summarizeIncomplete({ nodes }: LoopState): LoopSummary {
  const unsettled = [...nodes.values()].filter((node) => !isSettled(node));
  const failed = unsettled.filter(({ snapshot }) => snapshot.value === 'failed');
  const ids = (failed.length > 0 ? failed : unsettled).map(({ spec }) => spec.id);
  const names = ids.length > 3 ? `${ids.length} nodes` : ids.join(', ');
  if (failed.length === 0) return { status: 'incomplete', detail: `${names} had to be skipped` };
  return { status: 'incomplete', detail: `${names} failed`, next: { command: 'retry', argument: ids[0] } };
}

export function viewNode(state: LoopState, node: NodeState, now: number): NodeView {
  const { spec, snapshot, attempts } = node;
  const status = statusOf(snapshot);
  const current = node === state.active && state.loop.value === 'running' ? attempts.at(-1) : undefined;
  const { cause, skip } = snapshot.context;
  return {
    id: spec.id,
    name: spec.name,
    status,
    attempts: attempts.length,
    ms: attempts.reduce((sum, attempt) => sum + (attempt === current ? now : attempt.updatedAt) - attempt.startedAt, 0),
    ...usageOf(attempts),
    note: status !== 'WIP' ? (cause ?? skip?.reason) : isOpen(state) ? activityOf(node) : 'cancelled',
  };
}

function activityOf({ snapshot }: NodeState): string {
  const { conversation, tries } = snapshot.context;
  const outage = outageOf(conversation);
  return [
    snapshot.value === 'sleeping' ? `sleeping on ${conversation.jobs.join(', ')}` : phaseOf(snapshot),
    ...(tries > 1 ? [`attempt ${tries}`] : []),
    ...(outage === undefined ? [] : [`waiting for the provider (${outage})`]),
  ].join(', ');
}
