import type { Failure, LoopPaused, NodeEvent, Pause } from './events.ts';
import type { NodeSnapshot } from './machine.ts';
import type { ResultOf, TurnResult } from './results.ts';
import type { Task } from './task.ts';

export type Verdict = NodeEvent | LoopPaused;

const MOST_REFUSALS = 1;
const MOST_VOIDS = 2;
const MOST_NEW_REVIEWERS = 1;
const MOST_RETURNS = 3;

export function judgeWork({ context }: NodeSnapshot, task: Task, result: TurnResult): Verdict {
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
  if (status === 'failed') return failure(task, 'executor', `The executor says that it failed.\n${summary}`);
  if (task.lacksUpstream) return { type: 'node.skipped', node, why: 'self', reason: summary };
  return failure(task, 'executor', `The executor asked to skip a task that lacks nothing from upstream.\n${summary}`);
}

export function judgeReview(snapshot: NodeSnapshot, task: Task, result: TurnResult): Verdict {
  const stage = snapshot.value === 'lightReview' ? 'light_review' : 'deep_review';
  if (result.kind !== 'checklist' && result.kind !== 'findings') {
    return secondChance(snapshot, task, result) ?? replaceReviewer(snapshot, task, problemOf(result));
  }
  const faults = result.kind === 'checklist' ? unmetItems(task, result) : criticalFindings(result);
  if (faults.length === 0) return after(stage, snapshot, task);
  const lines = faults.map(({ title, evidence }) => `- ${title}: ${evidence}`);
  const titles = faults.map(({ title }) => title).join('; ');
  const headline = result.kind === 'checklist' ? `Not met: ${titles}` : `The deep review found: ${titles}`;
  return failure(task, stage, [headline, ...lines].join('\n'));
}

export function judgeDiagnosis(snapshot: NodeSnapshot, task: Task, result: TurnResult): Verdict {
  if (result.kind !== 'diagnosis') return secondChance(snapshot, task, result) ?? giveUp(task);
  return result.advice ? tryAgain(snapshot, task) : giveUp(task);
}

/** A session that no longer fits its model's context cannot go on, and only a new one can. */
export function judgeOverflow(snapshot: NodeSnapshot, task: Task, detail: string): Verdict {
  const problem = `Its session outgrew the model's context: ${detail}`;
  if (snapshot.value === 'executing') return failure(task, 'executor', problem);
  return snapshot.value === 'rootCause' ? giveUp(task) : replaceReviewer(snapshot, task, problem);
}

/** A conflict, or a gate that fails on the merged tree, is for the executor's own session, and at first costs no attempt. */
export function returnMerge({ context }: NodeSnapshot, task: Pick<Task, 'spec'>, problem: string): NodeEvent {
  if (context.returns < MOST_RETURNS) return { type: 'landing.returned', node: task.spec.id, problem };
  return failure(task, 'landing', problem);
}

/** A check has failed. On a merged tree, that may be the merge's doing. */
export function reject(
  snapshot: NodeSnapshot,
  task: Pick<Task, 'spec'>,
  stage: Failure['stage'],
  reason: string,
): NodeEvent {
  return snapshot.context.merges > 0 ? returnMerge(snapshot, task, reason) : failure(task, stage, reason);
}

export function tryAgain({ context: { isIsolated } }: NodeSnapshot, { spec }: Task): NodeEvent {
  return { type: 'attempt.started', node: spec.id, isIsolated };
}

export function giveUp({ spec, cause }: Task): NodeEvent {
  return { type: 'node.failed', node: spec.id, cause };
}

/** The step that follows a stage that was passed. */
export function after(
  stage: 'checking' | 'light_review' | 'deep_review',
  { context }: NodeSnapshot,
  { spec, policy }: Task,
): NodeEvent {
  const node = spec.id;
  if (!context.isReviewed) {
    if (stage === 'checking' && spec.gate.checklist.length > 0)
      return { type: 'review.started', node, role: 'light_review' };
    if (stage !== 'deep_review' && policy.deepReview) return { type: 'review.started', node, role: 'deep_review' };
  }
  return { type: context.isIsolated ? 'landing.queued' : 'node.passed', node };
}

export function failure({ spec }: Pick<Task, 'spec'>, stage: Failure['stage'], reason: string): NodeEvent {
  return { type: 'attempt.failed', node: spec.id, stage, reason: reason.trim() };
}

export function pause({ spec }: Task, cause: Pause['cause'], reason: string): LoopPaused {
  return { type: 'loop.paused', cause, reason, node: spec.id };
}

function secondChance({ context }: NodeSnapshot, task: Task, result: TurnResult): Verdict | undefined {
  const node = task.spec.id;
  if (result.kind === 'void') {
    if (context.voids < MOST_VOIDS) return { type: 'review.voided', node };
    const paths = result.paths.join(', ');
    return pause(
      task,
      'unsteady',
      `files keep changing while ${node} is reviewed (${paths}). Stop what writes them, or have git ignore them`,
    );
  }
  if (context.conversation.refusals < MOST_REFUSALS)
    return { type: 'result.refused', node, problem: problemOf(result) };
  return undefined;
}

/** A reviewer's fault must not fail work that may be right. */
function replaceReviewer({ context }: NodeSnapshot, task: Task, problem: string): Verdict {
  const node = task.spec.id;
  if (context.newReviewers < MOST_NEW_REVIEWERS) return { type: 'review.restarted', node };
  return pause(task, 'review', `two reviewers of ${node} gave no usable result. ${problem}`);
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
