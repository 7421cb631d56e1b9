import type { GraphNode, Policy } from '../graph/graph.ts';
import type { LoopEvent } from '../loop/events.ts';
import type { Failure, NodeEvent, RunResult } from './events.ts';
import type { NodeSnapshot } from './machine.ts';
import type { ResultOf, TurnResult } from './results.ts';

/** A node in its place in the loop. */
export type Task = {
  spec: GraphNode;
  policy: Policy;
  /** Whether a soft edge brings it nothing, which alone lets its executor skip it. */
  lacksUpstream: boolean;
  /** What to give as the cause if the node fails: its diagnosis, or else its last failure. */
  cause: string;
};

const MOST_REFUSALS = 1;
const MOST_VOIDS = 2;

const GATE_ENDINGS: Partial<Record<RunResult['outcome'], string>> = {
  timeout: "ran past the gate's timeout",
  cancelled: 'was cancelled',
};

export function judgeWork({ context }: NodeSnapshot, task: Task, result: TurnResult): LoopEvent {
  const node = task.spec.id;
  if (result.kind === 'late') return { type: 'node.stalled', node };
  if (result.kind !== 'work') {
    // The gate decides, but a garbled block may have been a question, so it is asked for again first.
    if (context.conversation.refusals < MOST_REFUSALS)
      return { type: 'result.refused', node, problem: problemOf(result) };
    return { type: 'work.submitted', node, summary: '' };
  }
  const { status, summary } = result;
  if (status === 'done') return { type: 'work.submitted', node, summary };
  if (status === 'blocked') return { type: 'node.blocked', node, question: summary };
  if (task.lacksUpstream) return { type: 'node.skipped', node, why: 'self', reason: summary };
  return failure(task, 'executor', `The executor asked to skip a task that lacks nothing from upstream.\n${summary}`);
}

export function judgeGate(task: Task, { outcome, exitCode, report }: RunResult): NodeEvent {
  if (outcome === 'succeeded') return after('checking', task);
  const how = GATE_ENDINGS[outcome] ?? (exitCode === undefined ? 'failed' : `exited with ${exitCode}`);
  const headline = `The gate's command ${how}.`;
  return failure(task, 'command', `${headline}\nCommand: ${task.spec.gate.command}\n${report}`);
}

export function judgeReview(snapshot: NodeSnapshot, task: Task, result: TurnResult): LoopEvent {
  const stage = snapshot.value === 'lightReview' ? 'light_review' : 'deep_review';
  const title = stage.replace('_', ' ');
  if (result.kind !== 'checklist' && result.kind !== 'findings') {
    const reason = `The ${title} gave no usable result. ${problemOf(result)}`;
    return secondChance(snapshot, task, result) ?? failure(task, stage, reason);
  }
  const faults = result.kind === 'checklist' ? unmetItems(task, result) : criticalFindings(result);
  if (faults.length === 0) return after(stage, task);
  const lines = faults.map(({ title, evidence }) => `- ${title}: ${evidence}`);
  const titles = faults.map(({ title }) => title).join('; ');
  const headline = result.kind === 'checklist' ? `Not met: ${titles}` : `The deep review found: ${titles}`;
  return failure(task, stage, [headline, ...lines].join('\n'));
}

export function judgeDiagnosis(snapshot: NodeSnapshot, task: Task, result: TurnResult): LoopEvent {
  if (result.kind !== 'diagnosis') return secondChance(snapshot, task, result) ?? giveUp(task);
  return result.advice ? tryAgain(snapshot, task) : giveUp(task);
}

export function tryAgain({ context }: NodeSnapshot, { spec }: Task): NodeEvent {
  return { type: 'attempt.started', node: spec.id, base: context.base ?? '' };
}

export function giveUp({ spec, cause }: Task): NodeEvent {
  return { type: 'node.failed', node: spec.id, cause };
}

/** The step that follows a stage that was passed. */
export function after(stage: 'checking' | 'light_review' | 'deep_review', { spec, policy }: Task): NodeEvent {
  const node = spec.id;
  if (stage === 'checking' && spec.gate.checklist.length > 0) {
    return { type: 'review.started', node, role: 'light_review' };
  }
  if (stage !== 'deep_review' && policy.deepReview) return { type: 'review.started', node, role: 'deep_review' };
  return { type: 'node.passed', node };
}

export function failure({ spec }: Pick<Task, 'spec'>, stage: Failure['stage'], reason: string): NodeEvent {
  return { type: 'attempt.failed', node: spec.id, stage, reason: reason.trim() };
}

function secondChance({ context }: NodeSnapshot, { spec }: Task, result: TurnResult): LoopEvent | undefined {
  const node = spec.id;
  if (result.kind === 'void') {
    if (context.voids < MOST_VOIDS) return { type: 'review.voided', node };
    // It is no fault of the executor's, so it costs no attempt.
    const reason = `files keep changing while ${node} is reviewed (${result.paths.join(', ')}). Stop what writes them, or have git ignore them`;
    return { type: 'loop.paused', cause: 'unsteady', reason };
  }
  if (context.conversation.refusals < MOST_REFUSALS)
    return { type: 'result.refused', node, problem: problemOf(result) };
  return undefined;
}

function problemOf(result: TurnResult): string {
  return result.kind === 'invalid' ? result.problem : 'The turn ran out of time.';
}

type Fault = { title: string; evidence: string };

function unmetItems({ spec }: Task, { items }: ResultOf<'checklist'>): Fault[] {
  return items
    .filter(({ met }) => !met)
    .map(({ n, evidence }) => ({ title: spec.gate.checklist[n - 1] ?? '', evidence }));
}

function criticalFindings({ findings }: ResultOf<'findings'>): Fault[] {
  return findings.filter(({ severity }) => severity === 'critical');
}
