import { editsSinceDelegation, type Facts, isDelegated } from './authorship.ts';
import { brokenLink, type Link, owedInspection } from './chain.ts';
import type { EventOf } from './events.ts';
import {
  authorization,
  decisions,
  hasBuiltSince,
  type LoopRun,
  lastCompleted,
  latestConcerns,
  ofKind,
  runningLoop,
  runningStep,
  type Step,
  type StepKind,
  sinceAuthorization,
} from './history.ts';
import { fixRounds, inspections, isSpent, planRounds } from './limits.ts';
import type { Review } from './machine.ts';
import type { Finding } from './verdict.ts';

/** `command` follows `lmas review`, with FILE for the feedback file. `isUsers` marks a decision that no agent may take. */
export type Next = { command: string; why: string; isUsers: boolean; grants?: EventOf<'review.reopened'>['grants'] };

const COMMANDS: Record<StepKind, string> = {
  plan: 'plan',
  graph: 'build',
  build: 'build',
  proof: 'proof',
  inspection: 'inspect',
};

/** The legal step that moves the review on. Undefined once it has ended. */
export function nextStep(review: Review, facts: Facts): Next | undefined {
  if (review.snapshot.status === 'done') return undefined;
  if (review.snapshot.matches('blocked')) {
    return reopen('retry', `${decisions(review.entries, 'review.blocked').at(-1)?.reason}; mend the cause first`);
  }
  const running = runningStep(review);
  if (running) return agentStep(COMMANDS[running.kind], `it waits for the running ${running.kind} step`);
  if (runningLoop(review)) return agentStep('build', 'it carries the loop on');
  const link = brokenLink(review, facts);
  if (link) return stepToRepair(link, review, facts);
  const but = latestConcerns(review).length > 0 ? ', but read its concerns first' : '';
  return userStep('accept', `the diff is proved and inspected${but}`);
}

/** Whether a graph made from the authorized plan is there to be given the go-ahead. */
export function hasGraph(review: Review, facts: Facts): boolean {
  return lastCompleted(ofKind(sinceAuthorization(review), 'graph')) !== undefined && facts.graph !== undefined;
}

/** The findings of the latest verdict, on the plan or on the code. */
export function openFindings({ entries }: Review): Finding[] {
  const judged = entries.filter((entry) => entry.kind === 'plan' || entry.kind === 'inspection');
  return lastCompleted(judged)?.result?.response.findings ?? [];
}

/** The files as the log last saw them, for a reader that cannot or need not look. */
export function recordedFacts({ entries }: Review): Facts {
  const events = entries.flatMap((entry): object[] =>
    entry.kind === 'decision' ? [entry.event] : [entry.start, entry.result ?? leftBehind(entry)],
  );
  const { plan, graph, tree = '' }: Partial<Facts> = Object.assign({}, ...events);
  return {
    plan,
    graph,
    tree,
    changed: (before: string, after: string): string[] => (before === after ? [] : ['some files']),
  };
}

function leftBehind(entry: Step | LoopRun): object {
  return entry.kind === 'build' && entry.failure?.tree ? { tree: entry.failure.tree } : {};
}

function stepToRepair({ name, status, detail }: Link, review: Review, facts: Facts): Next {
  switch (name) {
    case 'plan': {
      if (isSpent(planRounds(review))) return reopen('plan round', `${detail}, and no plan round is left`);
      const verdict = lastCompleted(ofKind(review.entries, 'plan'))?.result?.response.verdict;
      return agentStep(verdict === 'REVISE' ? 'plan --feedback FILE' : 'plan', detail);
    }
    case 'authorization':
      return userStep('authorize --builder NAME', 'the plan is approved; NAME is claude, opencode, codex or loop');
    case 'graph':
      return hasGraph(review, facts) ? userStep('build', `${detail}; this shows it`) : agentStep('build', detail);
    case 'gates':
      if (status === 'stale') return agentStep('build', `${detail}; this takes it up again`);
      return userStep('build', `${detail}; retry or skip a node or edit the graph first, or this offers a new loop`);
    case 'build':
      return sinceAuthorization(review).some(isDelegated) && editsSinceDelegation(review, facts).length > 0
        ? userStep('authorize --builder claude', `${detail}, and the code has been edited since; or undo those edits`)
        : agentStep('build', detail);
    case 'proof':
      if (status === 'failed') return fix(detail, review, facts);
      return agentStep('proof', status === 'missing' && isByHand(review) ? 'once the plan is built' : detail);
    case 'inspection': {
      const owed = owedInspection(review, facts);
      if (owed && isSpent(inspections(review, owed))) {
        return reopen('fix round', `${detail}, and no inspection is left`);
      }
      if (status !== 'failed') return agentStep('inspect', detail);
      const last = lastCompleted(ofKind(review.entries, 'inspection'));
      if (last?.result?.response.verdict === 'BLOCKED')
        return agentStep('inspect', `${detail}; supply what it lacked first`);
      return last && hasBuiltSince(review.entries, last)
        ? agentStep('inspect --feedback FILE', `${detail}, and the fix round changed nothing`)
        : fix(detail, review, facts);
    }
  }
}

function fix(detail: string, review: Review, facts: Facts): Next {
  if (isByHand(review) || editsSinceDelegation(review, facts).length > 0) {
    return agentStep('proof', `${detail}; fix the code first`);
  }
  if (isSpent(fixRounds(review))) return reopen('fix round', `${detail}, and no fix round is left`);
  return agentStep('build', `${detail}; this starts a fix round`);
}

function isByHand(review: Review): boolean {
  return authorization(review)?.builder === 'claude';
}

function reopen(grants: Next['grants'], why: string): Next {
  return { ...userStep('reopen', why), grants };
}

function userStep(command: string, why: string): Next {
  return { command, why, isUsers: true };
}

function agentStep(command: string, why: string): Next {
  return { command, why, isUsers: false };
}
