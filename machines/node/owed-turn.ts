import type { Policy } from '../graph/graph.ts';
import type { Effect } from '../log-definition.ts';
import type { LoopEvent, Pause } from '../loop/events.ts';
import type { Conversation } from './conversation.ts';

/** `attend` sends the turn's prompt if the host lacks it, and records what has become of it. */
export type TurnAction = { do: 'open' | 'attend' | 'stop' };

type Owed = Effect<LoopEvent, TurnAction>;

export const DAY_MS = 86_400_000;
const MOST_RESTARTS = 5;
const FIRST_BACKOFF_MS = 2000;
const LONGEST_BACKOFF_MS = 600_000;

/** What a conversation is owed until its turn has a result. `limit` is the pause for a budget that has run out. */
export function owedTurn(node: string, conversation: Conversation, policy: Policy, now: number, limit?: Pause): Owed[] {
  const { turn } = conversation;
  if (turn?.stopping) return [{ do: 'stop' }];
  const pause = troubleOf(conversation, now) ?? limit;
  if (pause) return [{ do: 'record', event: { type: 'loop.paused', ...pause } }];
  if (turn) {
    if (now < (turn.deadline ?? Infinity)) return [{ do: 'attend' }];
    return [{ do: 'record', event: { type: 'turn.stopping', node, cause: 'deadline' } }];
  }
  if (!conversation.session) return [{ do: 'open' }];
  if (now < (nextTryAt(conversation) ?? now)) return [];
  return [{ do: 'record', event: { type: 'turn.started', node, deadline: now + policy.subagentTimeoutMs } }];
}

/** When the provider is tried again, if the last turn met an outage. */
function nextTryAt({ interruption, outage }: Conversation): number | undefined {
  if (interruption?.cause !== 'outage' || !outage) return undefined;
  return interruption.at + Math.min(FIRST_BACKOFF_MS * 2 ** (outage.failedTurns - 1), LONGEST_BACKOFF_MS);
}

/** The provider's own words, while it is down. */
export function outageOf({ turn, interruption }: Conversation): string | undefined {
  const trouble = turn?.hold ?? interruption;
  return trouble?.cause === 'outage' ? (trouble.detail ?? '') : undefined;
}

export function troubleOf(conversation: Conversation, now: number): Pause | undefined {
  const { interruption, restarts, outage } = conversation;
  if (interruption?.cause === 'user') return { cause: 'user', reason: "a node's turn was interrupted in its session" };
  if (interruption?.cause === 'error') return { cause: 'error', reason: `a turn failed: ${interruption.detail}` };
  if (restarts > MOST_RESTARTS) return { cause: 'restarts', reason: `one turn was cut short ${restarts} times` };
  if (outage && outageOf(conversation) !== undefined && now - outage.since >= DAY_MS) {
    return { cause: 'outage', reason: `the provider has been failing for 24 hours: ${outageOf(conversation)}` };
  }
  return undefined;
}
