import type { Conversation } from './conversation.ts';
import type { Pause } from './events.ts';
import type { Task } from './task.ts';
import { pause, type Verdict } from './verdicts.ts';

/** `poll` sends the turn's prompt if the agent lacks it, and records what has become of it. */
export type TurnAction = { do: 'open' | 'poll' | 'stop' };

/** What the rest of the loop lets a node do now. `budget` is the pause for one that has run out. */
export type Limits = { budget?: Pause; mayStartTurn: boolean; mayLand: boolean };

export const DAY_MS = 86_400_000;
const MOST_RESTARTS = 5;
const FIRST_BACKOFF_MS = 2000;
const LONGEST_BACKOFF_MS = 600_000;

/** What a conversation is owed until its turn has a result. */
export function owedTurn(
  conversation: Conversation,
  task: Task,
  limits: Limits,
  now: number,
): Verdict | TurnAction | undefined {
  const { turn } = conversation;
  const node = task.spec.id;
  if (turn?.stopping) return { do: 'stop' };
  const trouble = troubleOf(conversation, now, node) ?? limits.budget;
  if (trouble) return pause(task, trouble.cause, trouble.reason);
  // Past the deadline too, since only a look at the turn can tell whether the agent or its provider is to blame.
  if (turn) return { do: 'poll' };
  if (!limits.mayStartTurn || now < nextTryAt(conversation)) return undefined;
  if (!conversation.session) return { do: 'open' };
  return { type: 'turn.started', node, deadline: now + task.policy.subagentTimeoutMs };
}

/** When the provider is tried again, if the last turn met an outage. */
export function nextTryAt({ interruption, outage }: Conversation): number {
  if (interruption?.cause !== 'outage' || !outage) return 0;
  const backoff = Math.min(FIRST_BACKOFF_MS * 2 ** (outage.failedTurns - 1), LONGEST_BACKOFF_MS);
  return Math.max(interruption.at + backoff, interruption.retryAt ?? 0);
}

/** The provider's own words, while it is down. */
export function outageOf({ turn, interruption }: Conversation): string | undefined {
  const trouble = turn?.hold ?? interruption;
  return trouble?.cause === 'outage' ? (trouble.detail ?? '') : undefined;
}

export function troubleOf(conversation: Conversation, now: number, node = 'a node'): Pause | undefined {
  const { interruption, restarts, outage } = conversation;
  if (interruption?.cause === 'user') return { cause: 'user', reason: "a node's turn was interrupted in its session" };
  if (interruption?.cause === 'error')
    return { cause: 'error', reason: `a turn of ${node} failed: ${interruption.detail}` };
  if (restarts > MOST_RESTARTS) return { cause: 'restarts', reason: `one turn was cut short ${restarts} times` };
  // A limit whose end the provider has named, such as a weekly one, is sat out however long it is.
  const hasKnownEnd = (interruption?.retryAt ?? 0) > (interruption?.at ?? 0);
  if (outage && outageOf(conversation) !== undefined && !hasKnownEnd && now - outage.since >= DAY_MS) {
    return { cause: 'outage', reason: `the provider has been failing for 24 hours: ${outageOf(conversation)}` };
  }
  return undefined;
}
