import { assign, type SnapshotFrom, setup } from 'xstate';
import type { ModelOverrides } from '../graph/graph.ts';
import type { Dated } from '../log-definition.ts';
import type { LoopOwnEvent, Pause, SessionDefaults } from './events.ts';

type Context = {
  defaultModels?: { speaker: SessionDefaults; models: ModelOverrides };
  pause?: Pause;
  /** Why it was cancelled. */
  reason?: string;
};

const loop = setup({
  types: { events: {} as Dated<LoopOwnEvent>, context: {} as Context },
  actions: {
    keepModels: assign(({ event }) =>
      event.type === 'loop.prepared' ? { defaultModels: { speaker: event.speaker, models: event.models } } : {},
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
        'loop.prepared': { actions: 'keepModels' },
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
        'loop.prepared': { actions: 'keepModels' },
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
