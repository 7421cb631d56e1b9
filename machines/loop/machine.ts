import { assign, type SnapshotFrom, setup } from 'xstate';
import type { Dated } from '../log-definition.ts';
import type { LoopPaused } from '../node/events.ts';
import type { LoopOwnEvent } from './events.ts';

type Context = {
  pause?: Omit<LoopPaused, 'type'>;
  /** Why it was cancelled. */
  reason?: string;
};

const loop = setup({
  types: { events: {} as Dated<LoopOwnEvent>, context: {} as Context },
  guards: { wroteUndo: ({ event }) => event.type === 'undo.ended' && event.conflicts.length === 0 },
  actions: { keepReason: assign(({ event }) => (event.type === 'loop.cancelled' ? { reason: event.reason } : {})) },
});

const cancel = { target: 'cancelled', actions: 'keepReason' } as const;

/** A loop that has ended is opened again by the user's word on its nodes. Only a cancelled one never is. */
const reopen = { 'loop.retried': 'running', 'loop.skipped': 'running', 'loop.amended': 'running' } as const;
const undo = { 'undo.ended': { target: 'incomplete', guard: 'wroteUndo' } } as const;

export const loopMachine = loop.createMachine({
  id: 'loop',
  context: {},
  initial: 'running',
  states: {
    running: {
      on: {
        ...reopen,
        'loop.paused': {
          target: 'paused',
          actions: assign(({ event: { cause, reason, node } }) => ({ pause: { cause, reason, node } })),
        },
        'loop.resumed': 'running',
        'loop.cancelled': cancel,
        'loop.ended': [
          { target: 'completed', guard: ({ event }) => event.outcome === 'completed' },
          { target: 'unverified', guard: ({ event }) => event.outcome === 'unverified' },
          { target: 'incomplete' },
        ],
      },
    },
    paused: {
      on: {
        'loop.retried': 'paused',
        'loop.skipped': 'paused',
        'loop.amended': 'paused',
        'loop.resumed': { target: 'running', actions: assign({ pause: undefined }) },
        'loop.cancelled': cancel,
      },
    },
    completed: { on: { ...reopen, ...undo } },
    unverified: {
      on: { ...reopen, ...undo, 'loop.accepted': { target: 'completed', guard: ({ event }) => event.isLast } },
    },
    incomplete: { on: reopen },
    cancelled: { type: 'final' },
  },
});

export type LoopSnapshot = SnapshotFrom<typeof loopMachine>;
