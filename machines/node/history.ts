import type { Dated } from '../log-definition.ts';
import type { Concern } from './concerns/concern.ts';
import type { NodeContext } from './context.ts';
import type { Conversation } from './conversation.ts';
import type { EventOf, Failure, NodeEvent, RunResult, Usage } from './events.ts';
import type { ResultOf, TurnResult } from './results.ts';
import type { Findings, IgnoredFiles } from './work.ts';

/** `result` is that of the session's latest turn. */
export type RoleSession = Pick<EventOf<'session.opened'>, 'role' | 'agent' | 'session' | 'folder' | 'model'> & {
  usage: Usage;
  result?: TurnResult;
};

/** What one try at a node did. The machine decides nothing from it; prompts and reports are made of it. */
export type Attempt = {
  startedAt: number;
  /** Of the latest event in it. */
  updatedAt: number;
  /** A root cause is filed with the attempt that it follows. */
  sessions: RoleSession[];
  /** The jobs that it slept on. */
  jobs: RunResult[];
  /** The runs of the gate's command. The last one counts. */
  gates: RunResult[];
  /** The last run with the checks as they were before the node. */
  swapped?: RunResult;
  /** What its executor asked the user, and the permission requests that they answered. */
  questions: { question: string; answer?: string; isPermission?: boolean }[];
  summary?: string;
  /** All that the node had changed by the end of this attempt. */
  changed?: Pick<Findings, 'files' | 'fileCount'>;
  /** The concerns that its executor was told, and what it said to them. */
  raised?: { concerns: Concern[]; explanation?: string };
  /** The conflicts and failures of a merged tree that went back to its executor. */
  merges: string[];
  /** It only ran the gate on work that was there, and does not count as an attempt. */
  isRecheck: boolean;
  failure?: Failure;
  ignored?: IgnoredFiles;
};

export const NO_USAGE: Usage = { tokens: 0, cost: 0 };

/** Adds `event` to a node's attempts, in place. The context is the node's before the event. */
export function remember(attempts: Attempt[], event: Dated<NodeEvent>, { conversation, swapped }: NodeContext): void {
  if (event.type === 'attempt.started') {
    const isRecheck = event.keeps !== undefined;
    const summary = isRecheck ? attempts.findLast((earlier) => earlier.summary)?.summary : undefined;
    const lists = { sessions: [], jobs: [], gates: [], questions: [], merges: [] };
    attempts.push({ startedAt: event.at, updatedAt: event.at, ...lists, summary, isRecheck });
  }
  const attempt = attempts.at(-1);
  if (!attempt || event.type === 'node.skipped') return;
  attempt.updatedAt = event.at;
  switch (event.type) {
    case 'session.opened': {
      const { role, agent, session, folder, model } = event;
      attempt.sessions.push({ role, agent, session, folder, model, usage: NO_USAGE });
      break;
    }
    case 'turn.ended':
      Object.assign(sessionIn(attempts, conversation) ?? {}, { result: event.result });
      break;
    case 'work.examined':
      attempt.changed = event.findings ?? attempt.changed;
      break;
    case 'node.woken':
      attempt.jobs.push(...event.results);
      break;
    case 'node.blocked':
      attempt.questions.push({ question: event.question });
      break;
    case 'permission.answered': {
      const question = `Permission for ${conversation.turn?.hold?.detail}`;
      attempt.questions.push({ question, answer: event.text, isPermission: true });
      break;
    }
    case 'node.answered':
      Object.assign(attempt.questions.at(-1) ?? {}, { answer: event.text });
      break;
    case 'gate.ended': {
      const { run, outcome, exitCode, report } = event;
      if (run === swapped?.run) attempt.swapped = { run, outcome, exitCode, report };
      else attempt.gates.push({ run, outcome, exitCode, report });
      break;
    }
    case 'concerns.raised':
      attempt.raised = { concerns: event.concerns };
      break;
    case 'landing.returned':
      attempt.merges.push(event.problem);
      break;
    case 'work.submitted':
      if (attempt.raised) attempt.raised.explanation ??= event.summary;
      attempt.summary ||= event.summary;
      break;
    case 'node.passed':
      attempt.ignored = event.ignored;
      break;
    case 'attempt.failed':
      attempt.failure = { stage: event.stage, reason: event.reason };
      break;
  }
}

/** The record of a conversation's session, which is in the latest attempt. */
export function sessionIn(attempts: readonly Attempt[], { session }: Conversation): RoleSession | undefined {
  return attempts.at(-1)?.sessions.findLast((each) => each.session === session?.session);
}

export function countAttempts(attempts: readonly Attempt[]): number {
  return attempts.filter(({ isRecheck }) => !isRecheck).length;
}

/** The root cause that was found after this attempt. */
export function diagnosisOf(attempt: Attempt | undefined): ResultOf<'diagnosis'> | undefined {
  const result = attempt?.sessions.at(-1)?.result;
  return result?.kind === 'diagnosis' ? result : undefined;
}

export function usageOf(attempts: readonly Attempt[]): Usage {
  return attempts.flatMap(({ sessions }) => sessions).reduce((sum, { usage }) => addUsage(sum, usage), NO_USAGE);
}

export function addUsage(a: Usage, b: Usage): Usage {
  return { tokens: a.tokens + b.tokens, cost: a.cost + b.cost };
}

export function subtractUsage(a: Usage, b: Usage): Usage {
  return { tokens: a.tokens - b.tokens, cost: a.cost - b.cost };
}

export function attemptName(attempts: readonly Attempt[], index: number): string {
  return attempts[index]?.isRecheck
    ? 'The new gate on the same work'
    : `Attempt ${countAttempts(attempts.slice(0, index + 1))}`;
}
