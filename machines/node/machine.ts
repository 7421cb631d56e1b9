import { assign, type SnapshotFrom, setup } from 'xstate';
import type { Dated } from '../log-definition.ts';
import { changeOf, isOutdated, type Relayed } from './apply.ts';
import { NEW_CONTEXT, type NodeContext, runningGate } from './context.ts';
import { acceptsTurnEvent } from './conversation.ts';
import type { NodeEvent, TurnEvent } from './events.ts';

const node = setup({
  types: { events: {} as Dated<NodeEvent | Relayed>, context: {} as NodeContext },
  guards: {
    fitsTurn: ({ context, event }) => acceptsTurnEvent(context.conversation, event as TurnEvent),
    isBetweenTurns: ({ context }) => context.conversation.turn === undefined,
    keepsWork: ({ event }) => event.type === 'attempt.started' && event.keeps !== undefined,
    isDeep: ({ event }) => event.type === 'review.started' && event.role === 'deep_review',
    isRunningGate: ({ context, event }) => event.type === 'gate.ended' && runningGate(context)?.run === event.run,
    isOutdated: ({ context, event }) => event.type === 'work.examined' && isOutdated(context, event),
  },
  actions: { apply: assign(({ context, event }) => changeOf(context, event)) },
});

type Guard = 'fitsTurn' | 'isBetweenTurns' | 'keepsWork' | 'isDeep' | 'isRunningGate' | 'isOutdated';
type Transition = { target?: string; guard?: Guard; actions: 'apply' };

const to = (target: string, guard?: Guard): Transition => ({ target, guard, actions: 'apply' });
const stay = (guard?: Guard): Transition => ({ guard, actions: 'apply' });
const afterTurn = (target: string): Transition => to(target, 'isBetweenTurns');

/** What every state that has a role does. */
const converse = {
  'session.opened': stay('fitsTurn'),
  'turn.*': stay('fitsTurn'),
  'permission.*': stay('fitsTurn'),
  'result.refused': stay('isBetweenTurns'),
  'work.examined': stay('isBetweenTurns'),
};

const review = {
  ...converse,
  'work.examined': [to('checking', 'isOutdated'), stay()],
  'review.restarted': stay('isBetweenTurns'),
  'review.voided': to('checking'),
  'attempt.failed': afterTurn('rejected'),
  'landing.queued': afterTurn('queued'),
  'node.passed': afterTurn('done'),
};

// No limit is in a guard: changing one must not change what an old log means.
export const nodeMachine = node.createMachine({
  id: 'node',
  context: NEW_CONTEXT,
  initial: 'pending',
  on: { 'node.skipped': to('.skipped'), 'node.held': stay(), 'loop.*': stay(), 'driver.*': stay() },
  states: {
    pending: { on: { 'attempt.started': [to('checking', 'keepsWork'), to('executing')] } },
    executing: {
      on: {
        ...converse,
        'setup.*': stay(),
        'node.slept': afterTurn('sleeping'),
        'node.blocked': afterTurn('waiting'),
        'node.stalled': afterTurn('stalled'),
        'work.submitted': afterTurn('checking'),
        'attempt.failed': afterTurn('rejected'),
      },
    },
    sleeping: { on: { 'node.quiet': stay(), 'node.woken': to('executing') } },
    waiting: { on: { 'node.answered': to('executing') } },
    stalled: { on: { 'node.nudged': to('executing'), 'attempt.failed': to('rejected') } },
    checking: {
      on: {
        'work.examined': stay(),
        'setup.*': stay(),
        'files.found': stay(),
        'gate.started': stay(),
        'gate.ended': stay('isRunningGate'),
        'gate.dropped': stay(),
        'node.blocked': to('gateBlocked'),
        'concerns.raised': to('executing'),
        'landing.returned': to('executing'),
        'review.started': [to('deepReview', 'isDeep'), to('lightReview')],
        'attempt.failed': to('rejected'),
        'landing.queued': to('queued'),
        'node.passed': to('done'),
      },
    },
    gateBlocked: { on: { 'node.answered': to('checking'), 'loop.amended': to('checking') } },
    lightReview: { on: { ...review, 'review.started': to('deepReview', 'isDeep') } },
    deepReview: { on: review },
    queued: { on: { 'landing.started': to('landing') } },
    landing: {
      on: {
        'landing.deferred': to('merging'),
        'landing.returned': to('executing'),
        'attempt.failed': to('rejected'),
        'node.passed': to('done'),
      },
    },
    merging: { on: { 'landing.merged': to('checking') } },
    rejected: {
      on: { 'attempt.started': to('executing'), 'node.escalated': to('rootCause'), 'node.failed': to('failed') },
    },
    rootCause: {
      on: {
        ...converse,
        'review.voided': stay(),
        'attempt.started': afterTurn('executing'),
        'node.failed': afterTurn('failed'),
      },
    },
    done: { type: 'final' },
    skipped: { type: 'final' },
    failed: { type: 'final' },
  },
});

export type NodeSnapshot = SnapshotFrom<typeof nodeMachine>;
