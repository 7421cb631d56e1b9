import type { Effect } from '../log-definition.ts';
import type { HandoffEvent } from './events.ts';
import type { HandoffSnapshot } from './machine.ts';

/** The process that asks, and what it sees of the others. */
export type DeliveryContext = {
  claim: string;
  /** Whether it may deliver this wake: the session is open in it, or it is long-lived and the session's own host is gone. */
  mayDeliver: boolean;
  /** Whether the process that last tried to deliver is still alive. */
  isClaimHeld: boolean;
};

export type WakeAction = { do: 'wake' } | { do: 'confirm' };

/** How far a host says that a wake has come. */
export type Receipt =
  | { is: 'answered' }
  /** The host took it, and has no way to say more. */
  | { is: 'unconfirmed' }
  /** `busy`: a turn is running that will reach it. */
  | { is: 'stored'; busy: boolean }
  | { is: 'undelivered'; reason: string }
  /** The session no longer exists. */
  | { is: 'gone'; reason: string };

export const MOST_TRIES = 25;
/** A host needs a moment between storing a message and starting the turn. */
const TURN_START_MS = 5000;
const LONGEST_BACKOFF_MS = 600_000;

export function owedWake(
  handoff: HandoffSnapshot,
  delivery: DeliveryContext,
  now: number,
): Effect<HandoffEvent, WakeAction>[] {
  const { claims, retryAt = 0, storedAt } = handoff.context;
  const isMine = claims.at(-1) === delivery.claim;
  // Our own claim with nothing stored is a try that an error cut short.
  if (handoff.value === 'sending' && isMine && storedAt !== undefined) return [{ do: 'confirm' }];
  const isOpenToUs =
    handoff.value === 'due' ||
    (handoff.value === 'sending' && (isMine || !delivery.isClaimHeld)) ||
    // The backoff holds only for a process that has already tried, so a host that has just started tries at once.
    (handoff.value === 'stranded' && (now >= retryAt || !claims.includes(delivery.claim)));
  if (!isOpenToUs || !delivery.mayDeliver) return [];
  if (claims.length < MOST_TRIES) return [{ do: 'wake', intent: { type: 'wake.sending', claim: delivery.claim } }];
  const reason = `${MOST_TRIES} tries failed, the last because ${handoff.context.reason ?? 'its process died'}`;
  return [{ do: 'record', event: { type: 'handoff.released', reason } }];
}

/** What a receipt adds to the log, if anything. */
export function eventOfReceipt({ context }: HandoffSnapshot, receipt: Receipt, now: number): HandoffEvent | undefined {
  const retryAt = now + Math.min(500 * 2 ** context.claims.length, LONGEST_BACKOFF_MS);
  switch (receipt.is) {
    case 'answered':
    case 'unconfirmed':
      return { type: 'wake.delivered', confirmed: receipt.is === 'answered' };
    case 'stored':
      if (context.storedAt === undefined) return { type: 'wake.stored' };
      if (receipt.busy || now - context.storedAt < TURN_START_MS) return undefined;
      return { type: 'wake.stranded', reason: 'the host stored the wake but started no turn on it', retryAt };
    case 'undelivered':
      return { type: 'wake.stranded', reason: receipt.reason, retryAt };
    case 'gone':
      return { type: 'handoff.released', reason: receipt.reason };
  }
}
