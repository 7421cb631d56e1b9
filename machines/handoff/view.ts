import type { AllowedCall } from './events.ts';
import type { HandoffSnapshot } from './machine.ts';

export type PersonMessage = { id: string; at: number };

/** Where the wake stands, for a person. */
export function describeWake({ value, context }: HandoffSnapshot): string {
  switch (value) {
    case 'waiting':
      return 'waiting for the job';
    case 'due':
      return 'due';
    case 'sending':
      return context.storedAt === undefined ? 'being sent' : 'stored, but no turn has started on it yet';
    case 'stranded':
      return `undelivered: ${context.reason}`;
    case 'delivered':
      return context.confirmed ? 'delivered' : 'sent, unconfirmed';
    case 'released':
      return `released: ${context.reason}`;
  }
}

/** Whether the session is still meant to sleep. Once the wake is on its way, the turn that follows is the wake's own. */
export function keepsAsleep({ status, value }: HandoffSnapshot): boolean {
  return status === 'active' && value !== 'sending';
}

/** Each message from the person since the job began allows one look at it, and one cancel. */
export function allowsCall(
  { context }: HandoffSnapshot,
  startedAt: number,
  action: AllowedCall['action'],
  latest: PersonMessage | undefined,
): latest is PersonMessage {
  if (latest === undefined || latest.at <= startedAt) return false;
  return !context.consulted.some((used) => used.action === action && used.message === latest.id);
}
