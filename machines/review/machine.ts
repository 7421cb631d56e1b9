import { initialTransition, type SnapshotFrom, setup } from 'xstate';
import { canTake, type Dated, type LogDefinition, step } from '../log-definition.ts';
import { ReviewEvent, ReviewOpening } from './events.ts';
import { enter, hasPassed, lastStep, type ReviewHistory, runningLoop } from './history.ts';

const PREVIOUS = '#review.resting.previous';
const FIXING = '#review.resting.fixing';
/** XState takes an event only if it has a target or an action. */
const STAY = { actions: (): void => {} };

const unreviewed = { 'build.authorized': { guard: 'isUnreviewed', target: 'building' } } as const;

const buildSteps = {
  'build.authorized': 'building',
  'graph.requested': '#review.graphing',
  'loop.started': '#review.looping',
  'build.started': '#review.delegating',
  'proof.started': '#review.proving',
  'inspection.started': '#review.inspecting',
  'diff.accepted': '#review.accepted',
} as const;

/**
 * The order in which things may happen. Whether an approval still fits the files is no part of the state: chain.ts
 * asks that of the files on every command, so that undoing an edit restores what it voided.
 */
export const reviewMachine = setup({
  types: { events: {} as Dated<ReviewEvent> },
  guards: {
    isApproved: ({ event }) => 'response' in event && event.response.verdict === 'APPROVED',
    isUnreviewed: ({ event }) => event.type === 'build.authorized' && event.unreviewed,
    hasPassed: ({ event }) => event.type === 'proof.ended' && hasPassed(event),
    hasTimedOut: ({ event }) => event.type === 'step.failed' && event.timedOut === true,
    isPlanOnly: ({ event }) => event.type === 'review.closed' && event.outcome === 'plan only',
  },
}).createMachine({
  id: 'review',
  initial: 'resting',
  on: { 'review.closed': [{ guard: 'isPlanOnly', target: '.planOnly' }, { target: '.abandoned' }] },
  states: {
    resting: {
      initial: 'drafting',
      on: {
        'plan.submitted': 'reviewing',
        'review.blocked': 'blocked',
        'review.reopened': STAY,
        'result.shown': STAY,
      },
      states: {
        drafting: { on: unreviewed },
        revising: { on: unreviewed },
        approved: { on: { 'build.authorized': 'building' } },
        building: { on: buildSteps },
        fixing: { on: buildSteps },
        awaiting: { on: buildSteps },
        previous: { type: 'history' },
      },
    },
    reviewing: {
      on: {
        'plan.judged': [{ guard: 'isApproved', target: 'resting.approved' }, { target: 'resting.revising' }],
        // Never back to approved: an older success does not stand in for a newer failure.
        'step.failed': 'resting.drafting',
      },
    },
    graphing: { on: { 'graph.built': 'resting.building', 'step.failed': PREVIOUS } },
    looping: { on: { 'loop.ended': 'resting.building' } },
    delegating: { on: { 'build.ended': 'resting.building', 'step.failed': PREVIOUS } },
    proving: {
      on: {
        'proof.ended': [{ guard: 'hasPassed', target: PREVIOUS }, { target: FIXING }],
        'step.failed': [{ guard: 'hasTimedOut', target: FIXING }, { target: PREVIOUS }],
      },
    },
    inspecting: {
      on: {
        'inspection.judged': [{ guard: 'isApproved', target: 'resting.awaiting' }, { target: FIXING }],
        'step.failed': PREVIOUS,
      },
    },
    blocked: { on: { 'review.reopened': PREVIOUS, 'result.shown': STAY } },
    accepted: { type: 'final' },
    planOnly: { type: 'final' },
    abandoned: { type: 'final' },
  },
});

export type Review = ReviewHistory & { snapshot: SnapshotFrom<typeof reviewMachine> };

const LABELS: Record<string, string> = {
  graphing: 'building',
  looping: 'building',
  delegating: 'building',
  awaiting: 'awaiting the user',
  planOnly: 'plan only',
};

export const reviewDefinition: LogDefinition<ReviewOpening, ReviewEvent, Review> = {
  kind: 'review',
  formatOf: () => 2,
  Opening: ReviewOpening,
  Event: ReviewEvent,
  open: (opening) => ({ opening, entries: [], snapshot: initialTransition(reviewMachine)[0] }),
  accepts: (review, event) => canTake(review.snapshot, event) && concernsLatest(review, event),
  apply(review, event): Review {
    enter(review, event);
    return { ...review, snapshot: step(reviewMachine, review.snapshot, event) };
  },
  describe: stateOf,
  isFinished: ({ snapshot }) => snapshot.status === 'done',
};

export function stateOf({ snapshot: { value } }: Review): string {
  const name = typeof value === 'string' ? value : value.resting;
  return LABELS[name] ?? name;
}

/** A late result of an earlier run or loop must not pass for that of the current one. */
function concernsLatest(review: Review, event: ReviewEvent): boolean {
  if (event.type === 'loop.ended') return event.loop === runningLoop(review)?.start.loop;
  const isResult = 'run' in event && !('timeoutMs' in event);
  return !isResult || event.run === lastStep(review)?.start.run;
}
