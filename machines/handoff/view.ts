import type { HandoffSnapshot } from './machine.ts';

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

/** Whether the session is still meant to sleep. Once the wake is in it, the turn that follows is its own. */
export function keepsAsleep({ status, value, context }: HandoffSnapshot): boolean {
  return status === 'active' && !(value === 'sending' && context.storedAt !== undefined);
}
