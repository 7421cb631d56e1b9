import { assign, type SnapshotFrom, setup } from 'xstate';
import type { Dated } from '../log-definition.ts';
import {
  acceptsTurnEvent,
  applyTurnEvent,
  type Conversation,
  cued,
  NEW_CONVERSATION,
  NO_FAILURES,
  withTurn,
} from './conversation.ts';
import type { NodeEvent, RunResult, Skip, TurnEvent } from './events.ts';

/** Events of the loop that the active node takes part in. */
type Relayed = { type: 'loop.resumed' | 'driver.claimed' };

/** What starts afresh with each attempt. */
type Attempt = {
  conversation: Conversation;
  stalls: number;
  sleeps: number;
  voids: number;
  hasFiles: boolean;
  gate?: { run: string; result?: RunResult };
  lostGates: number;
};

type Context = Attempt & {
  tries: number;
  isDiagnosed: boolean;
  base?: string;
  question?: string;
  skip?: Skip;
  cause?: string;
};

const UNCHECKED = { hasFiles: false, gate: undefined };
const NEW_ATTEMPT: Attempt = {
  ...UNCHECKED,
  conversation: NEW_CONVERSATION,
  stalls: 0,
  sleeps: 0,
  voids: 0,
  lostGates: 0,
};

const node = setup({
  types: { events: {} as Dated<NodeEvent | Relayed>, context: {} as Context },
  guards: {
    fitsTurn: ({ context, event }) => acceptsTurnEvent(context.conversation, event as TurnEvent),
    isBetweenTurns: ({ context }) => context.conversation.turn === undefined,
    asks: ({ event }, role: string) => event.type === 'review.started' && event.role === role,
  },
  actions: {
    takeTurn: assign(({ context, event }) => ({
      conversation: applyTurnEvent(context.conversation, event as Dated<TurnEvent>),
    })),
    beginAttempt: assign(({ context, event }) =>
      event.type === 'attempt.started' ? { ...NEW_ATTEMPT, tries: context.tries + 1, base: event.base } : {},
    ),
    refuseResult: assign(({ context: { conversation }, event }) =>
      event.type === 'result.refused'
        ? {
            conversation: {
              ...cued(conversation, { say: 'again', text: event.problem }),
              refusals: conversation.refusals + 1,
            },
          }
        : {},
    ),
    endConversation: assign({ conversation: NEW_CONVERSATION }),
    countVoid: assign(({ context }) => ({ ...UNCHECKED, voids: context.voids + 1 })),
  },
});

const turn = { guard: 'fitsTurn', actions: 'takeTurn' } as const;

/** What every state that has a role does. */
const converse = {
  'session.opened': turn,
  'turn.*': turn,
  'permission.*': turn,
  'result.refused': { guard: 'isBetweenTurns', actions: 'refuseResult' },
} as const;

const afterTurn = <const Target extends string>(target: Target): { target: Target; guard: 'isBetweenTurns' } => ({
  target,
  guard: 'isBetweenTurns',
});

const deepReview = { target: 'deepReview', guard: { type: 'asks', params: 'deep_review' } } as const;
const recheck = { target: 'checking', actions: 'countVoid' } as const;

// No limit is in a guard: changing one must not change what an old log means.
export const nodeMachine = node.createMachine({
  id: 'node',
  context: { ...NEW_ATTEMPT, tries: 0, isDiagnosed: false },
  initial: 'pending',
  on: {
    'node.skipped': {
      target: '.skipped',
      actions: assign(({ event: { why, reason } }) => ({ skip: { why, reason } })),
    },
    'loop.resumed': {
      actions: assign(({ context }) => ({
        conversation: { ...context.conversation, ...NO_FAILURES },
        sleeps: 0,
        voids: 0,
        lostGates: 0,
      })),
    },
    'driver.claimed': {
      actions: assign(({ context }) => ({
        conversation: withTurn(context.conversation, { deadline: undefined, isOrphan: true }),
      })),
    },
  },
  states: {
    pending: { on: { 'attempt.started': { target: 'executing', actions: 'beginAttempt' } } },
    executing: {
      on: {
        ...converse,
        'node.slept': { ...afterTurn('sleeping'), actions: assign(({ context }) => ({ sleeps: context.sleeps + 1 })) },
        'node.blocked': { ...afterTurn('waiting'), actions: assign(({ event }) => ({ question: event.question })) },
        'node.stalled': { ...afterTurn('stalled'), actions: assign(({ context }) => ({ stalls: context.stalls + 1 })) },
        'work.submitted': afterTurn('checking'),
        'attempt.failed': afterTurn('rejected'),
      },
    },
    sleeping: {
      on: {
        'node.woken': {
          target: 'executing',
          actions: assign(({ context, event: { results } }) => ({
            conversation: cued(context.conversation, { say: 'wake', results }),
          })),
        },
      },
    },
    waiting: {
      on: {
        'node.answered': {
          target: 'executing',
          actions: assign(({ context, event: { text } }) => ({
            conversation: cued(context.conversation, { say: 'answer', text }),
          })),
        },
      },
    },
    stalled: {
      on: {
        'node.nudged': {
          target: 'executing',
          actions: assign(({ context }) => ({ conversation: cued(context.conversation, { say: 'nudge' }) })),
        },
        'attempt.failed': 'rejected',
      },
    },
    checking: {
      entry: 'endConversation',
      on: {
        'files.found': { actions: assign({ hasFiles: true }) },
        'gate.started': { actions: assign(({ event }) => ({ gate: { run: event.run } })) },
        'gate.ended': {
          guard: ({ context, event }) => context.gate?.run === event.run,
          actions: assign(({ context, event }) => ({
            gate: event.outcome === 'lost' ? undefined : { run: event.run, result: event },
            lostGates: context.lostGates + Number(event.outcome === 'lost'),
          })),
        },
        'review.started': [deepReview, { target: 'lightReview' }],
        'attempt.failed': 'rejected',
        'node.passed': 'done',
      },
    },
    lightReview: {
      on: {
        ...converse,
        'review.started': deepReview,
        'review.voided': recheck,
        'attempt.failed': afterTurn('rejected'),
        'node.passed': afterTurn('done'),
      },
    },
    deepReview: {
      entry: 'endConversation',
      on: {
        ...converse,
        'review.voided': recheck,
        'attempt.failed': afterTurn('rejected'),
        'node.passed': afterTurn('done'),
      },
    },
    rejected: {
      entry: 'endConversation',
      on: {
        'attempt.started': { target: 'executing', actions: 'beginAttempt' },
        'node.escalated': { target: 'rootCause', actions: assign({ isDiagnosed: true }) },
        'node.failed': { target: 'failed', actions: assign(({ event }) => ({ cause: event.cause })) },
      },
    },
    rootCause: {
      on: {
        ...converse,
        'review.voided': { actions: ['countVoid', 'endConversation'] },
        'attempt.started': { ...afterTurn('executing'), actions: 'beginAttempt' },
        'node.failed': { ...afterTurn('failed'), actions: assign(({ event }) => ({ cause: event.cause })) },
      },
    },
    done: { type: 'final' },
    skipped: { type: 'final' },
    failed: { type: 'final' },
  },
});

export type NodeSnapshot = SnapshotFrom<typeof nodeMachine>;
