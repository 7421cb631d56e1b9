import type { Model } from '../graph/graph.ts';
import type { Role } from '../graph/models.ts';
import type { Dated } from '../log-definition.ts';
import type { Failure, NodeEvent, RunResult, Usage } from './events.ts';
import type { ResultOf, TurnResult } from './results.ts';

/** `result` is that of the session's latest turn. */
export type RoleSession = { role: Role; session: string; model: Model; usage: Usage; result?: TurnResult };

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
  /** What its executor asked the user. */
  questions: { question: string; answer?: string }[];
  summary?: string;
  failure?: Failure;
};

export const NO_USAGE: Usage = { tokens: 0, cost: 0 };

/** Adds `event` to a node's attempts, in place. */
export function remember(attempts: Attempt[], event: Dated<NodeEvent>): void {
  if (event.type === 'attempt.started') {
    attempts.push({ startedAt: event.at, updatedAt: event.at, sessions: [], jobs: [], gates: [], questions: [] });
  }
  const attempt = attempts.at(-1);
  if (!attempt || event.type === 'node.skipped') return;
  attempt.updatedAt = event.at;
  const session = attempt.sessions.at(-1);
  switch (event.type) {
    case 'session.opened':
      attempt.sessions.push({ role: event.role, session: event.session, model: event.model, usage: NO_USAGE });
      break;
    case 'turn.ended':
      if (session) session.result = event.result;
      break;
    case 'node.woken':
      attempt.jobs.push(...event.results);
      break;
    case 'node.blocked':
      attempt.questions.push({ question: event.question });
      break;
    case 'node.answered':
      Object.assign(attempt.questions.at(-1) ?? {}, { answer: event.text });
      break;
    case 'gate.ended':
      attempt.gates.push({ run: event.run, outcome: event.outcome, exitCode: event.exitCode, report: event.report });
      break;
    case 'work.submitted':
      attempt.summary = event.summary;
      break;
    case 'attempt.failed':
      attempt.failure = { stage: event.stage, reason: event.reason };
      break;
  }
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
