import { assign, type SnapshotFrom, setup } from 'xstate';
import type { Dated } from '../log-definition.ts';
import type { AllowedCall, HandoffEvent } from './events.ts';

type Context = {
  consulted: AllowedCall[];
  suspended: boolean;
  /** Who has tried to deliver the wake, the latest last. */
  claims: string[];
  storedAt?: number;
  retryAt?: number;
  /** Why the wake is stranded, or the handoff released. */
  reason?: string;
  confirmed?: boolean;
};

const handoff = setup({ types: { events: {} as Dated<HandoffEvent | { type: 'run.ended' }>, context: {} as Context } });

const claim = handoff.assign(({ context, event }) =>
  event.type === 'wake.sending' ? { claims: [...context.claims, event.claim], storedAt: undefined } : {},
);

export const handoffMachine = handoff.createMachine({
  id: 'handoff',
  context: { consulted: [], suspended: false, claims: [] },
  initial: 'waiting',
  on: {
    'handoff.consulted': {
      actions: assign(({ context, event: { action, message } }) => ({
        consulted: [...context.consulted, { action, message }],
      })),
    },
    'handoff.suspended': { actions: assign({ suspended: true }) },
    'handoff.released': { target: '.released', actions: assign(({ event }) => ({ reason: event.reason })) },
  },
  states: {
    waiting: { on: { 'run.ended': 'due' } },
    due: { on: { 'wake.sending': { target: 'sending', actions: claim } } },
    sending: {
      on: {
        'wake.sending': { target: 'sending', actions: claim },
        'wake.stored': { actions: assign(({ event }) => ({ storedAt: event.at })) },
        'wake.stranded': {
          target: 'stranded',
          actions: assign(({ event }) => ({ reason: event.reason, retryAt: event.retryAt })),
        },
        'wake.delivered': { target: 'delivered', actions: assign(({ event }) => ({ confirmed: event.confirmed })) },
      },
    },
    stranded: { on: { 'wake.sending': { target: 'sending', actions: claim } } },
    delivered: { type: 'final' },
    released: { type: 'final' },
  },
});

export type HandoffSnapshot = SnapshotFrom<typeof handoffMachine>;
