import { assign, type SnapshotFrom, setup } from 'xstate';
import type { Dated } from '../log-definition.ts';
import type { Ending, Outcome, RunEvent, Stop } from './events.ts';

type Context = { jobId?: string; stop?: Dated<Stop & { type: string }>; ending?: Ending };

const run = setup({
  types: { events: {} as Dated<RunEvent>, context: {} as Context },
  guards: { endedAs: ({ event }, outcome: Outcome) => event.type === 'run.ended' && event.outcome === outcome },
  actions: {
    keepEnding: assign(({ event }) => (event.type === 'run.ended' ? { ending: event } : {})),
    keepStop: assign(({ event }) => (event.type === 'run.stopping' ? { stop: event } : {})),
  },
});

type EndAs = { target: Outcome; guard: { type: 'endedAs'; params: Outcome }; actions: 'keepEnding' };

const endAs = (...outcomes: Outcome[]): EndAs[] =>
  outcomes.map((outcome) => ({ target: outcome, guard: { type: 'endedAs', params: outcome }, actions: 'keepEnding' }));

const stop = { target: 'stopping', actions: 'keepStop' } as const;

export const runMachine = run.createMachine({
  id: 'run',
  context: {},
  initial: 'starting',
  states: {
    starting: {
      on: {
        'run.started': { target: 'running', actions: assign(({ event }) => ({ jobId: event.jobId })) },
        'run.ended': endAs('lost'),
      },
    },
    // A scheduler can cancel a job, or end it at its time limit, with no request of ours.
    running: {
      on: {
        'run.orphaned': 'orphaned',
        'run.stopping': stop,
        'run.ended': endAs('succeeded', 'failed', 'cancelled', 'timeout', 'lost'),
      },
    },
    orphaned: { on: { 'run.stopping': stop, 'run.ended': endAs('lost') } },
    // A job that ended before our signal reached it keeps its own result.
    stopping: { on: { 'run.ended': endAs('succeeded', 'failed', 'cancelled', 'timeout', 'lost') } },
    succeeded: { type: 'final' },
    failed: { type: 'final' },
    cancelled: { type: 'final' },
    timeout: { type: 'final' },
    lost: { type: 'final' },
  },
});

export type RunSnapshot = SnapshotFrom<typeof runMachine>;
