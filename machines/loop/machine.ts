import { assign, type SnapshotFrom, setup } from 'xstate';
import type { Dated } from '../chart.ts';
import type { ModelOverrides } from '../graph/graph.ts';
import type { LoopOwnEvent, Pause, Speaker } from './events.ts';

type Context = {
  cast?: { speaker: Speaker; models: ModelOverrides };
  pause?: Pause;
  /** Why it was cancelled. */
  reason?: string;
};

const loop = setup({
  types: { events: {} as Dated<LoopOwnEvent>, context: {} as Context },
  actions: {
    keepCast: assign(({ event }) =>
      event.type === 'loop.prepared' ? { cast: { speaker: event.speaker, models: event.models } } : {},
    ),
    keepReason: assign(({ event }) => (event.type === 'loop.cancelled' ? { reason: event.reason } : {})),
  },
});

const cancel = { target: 'cancelled', actions: 'keepReason' } as const;

/** A loop that has ended is opened again by the user's word on one of its nodes. Only a cancelled one never is. */
const reopen = { 'loop.retried': 'running', 'loop.skipped': 'running' } as const;

export const loopMachine = loop.createMachine({
  id: 'loop',
  context: {},
  initial: 'running',
  states: {
    running: {
      on: {
        ...reopen,
        'loop.prepared': { actions: 'keepCast' },
        'loop.paused': {
          target: 'paused',
          actions: assign(({ event: { cause, reason } }) => ({ pause: { cause, reason } })),
        },
        'loop.resumed': 'running',
        'loop.cancelled': cancel,
        'loop.ended': [
          { target: 'completed', guard: ({ event }) => event.outcome === 'completed' },
          { target: 'incomplete' },
        ],
      },
    },
    paused: {
      on: {
        'loop.retried': 'paused',
        'loop.skipped': 'paused',
        'loop.prepared': { actions: 'keepCast' },
        'loop.resumed': { target: 'running', actions: assign({ pause: undefined }) },
        'loop.cancelled': cancel,
      },
    },
    completed: { on: reopen },
    incomplete: { on: reopen },
    cancelled: { type: 'final' },
  },
});

export type LoopSnapshot = SnapshotFrom<typeof loopMachine>;
