import type { AgentName } from '../graph/graph.ts';
import type { Dated } from '../log-definition.ts';
import type { Concern } from '../node/concerns/concern.ts';
import type { EventOf, ReviewEvent, ReviewOpening, Turn } from './events.ts';

const STEPS = {
  'plan.submitted': 'plan',
  'graph.requested': 'graph',
  'build.started': 'build',
  'proof.started': 'proof',
  'inspection.started': 'inspection',
} as const;

type Results = {
  plan: 'plan.judged';
  graph: 'graph.built';
  build: 'build.ended';
  proof: 'proof.ended';
  inspection: 'inspection.judged';
};

export type StepKind = keyof Results;
export type StepStart = EventOf<keyof typeof STEPS>;

/** One round or proof. It is running until it has a `result` or a `failure`. */
export type Step = {
  [Type in keyof typeof STEPS]: {
    kind: (typeof STEPS)[Type];
    /** Its place among all the steps of the review, from 1. */
    number: number;
    start: Dated<EventOf<Type>>;
    result?: Dated<EventOf<Results[(typeof STEPS)[Type]]>>;
    failure?: Dated<EventOf<'step.failed'>>;
    /** Whether a command has printed its outcome. */
    isShown: boolean;
  };
}[keyof typeof STEPS];
export type StepOf<Kind extends StepKind> = Extract<Step, { kind: Kind }>;

/** A step that an agent takes. */
export type Round = Exclude<Step, { kind: 'proof' }>;

export type Decision = Dated<
  EventOf<'build.authorized' | 'review.blocked' | 'review.reopened' | 'diff.accepted' | 'review.closed'>
>;

export type LoopRun = { kind: 'loop'; start: Dated<EventOf<'loop.started'>>; result?: Dated<EventOf<'loop.ended'>> };

export type Entry = Step | LoopRun | { kind: 'decision'; event: Decision };

/** All that has happened in a review, in order. */
export type ReviewHistory = { opening: Dated<ReviewOpening>; entries: Entry[] };

/** Writes an event that the machine has accepted into the history, in place. */
export function enter({ entries }: ReviewHistory, event: Dated<ReviewEvent>): void {
  const steps = entries.filter(isStep);
  switch (event.type) {
    case 'plan.submitted':
    case 'graph.requested':
    case 'build.started':
    case 'proof.started':
    case 'inspection.started':
      entries.push({ kind: STEPS[event.type], number: steps.length + 1, start: event, isShown: false } as Step);
      return;
    case 'loop.started':
      entries.push({ kind: 'loop', start: event });
      return;
    case 'plan.judged':
    case 'graph.built':
    case 'build.ended':
    case 'proof.ended':
    case 'inspection.judged':
    case 'loop.ended':
      Object.assign(entries.at(-1) ?? {}, { result: event });
      return;
    case 'step.failed':
      Object.assign(entries.at(-1) ?? {}, { failure: event });
      return;
    case 'result.shown':
      Object.assign(steps.at(-1) ?? {}, { isShown: true });
      return;
    default:
      entries.push({ kind: 'decision', event });
  }
}

export function isStep(entry: Entry): entry is Step {
  return 'number' in entry;
}

export function ofKind<Kind extends Entry['kind']>(entries: Entry[], kind: Kind): Extract<Entry, { kind: Kind }>[] {
  return entries.filter((entry): entry is Extract<Entry, { kind: Kind }> => entry.kind === kind);
}

export function decisions<Type extends Decision['type']>(
  entries: Entry[],
  type: Type,
): Extract<Decision, { type: Type }>[] {
  return ofKind(entries, 'decision')
    .map(({ event }) => event)
    .filter((event): event is Extract<Decision, { type: Type }> => event.type === type);
}

export function lastStep({ entries }: ReviewHistory): Step | undefined {
  return entries.findLast(isStep);
}

export function runningStep({ entries }: ReviewHistory): Step | undefined {
  const last = entries.at(-1);
  return last && isStep(last) && !last.result && !last.failure ? last : undefined;
}

export function runningLoop({ entries }: ReviewHistory): LoopRun | undefined {
  const last = entries.at(-1);
  return last?.kind === 'loop' && !last.result ? last : undefined;
}

/** The loop that builds the plan as it is authorized. */
export function lastLoop(history: ReviewHistory): LoopRun | undefined {
  return ofKind(sinceAuthorization(history), 'loop').at(-1);
}

/** The latest step of `steps` that did not fail. */
export function lastCompleted<S extends Step>(steps: S[]): S | undefined {
  return steps.findLast((step) => step.result !== undefined);
}

/** The user's latest go-ahead to build. Another plan round withdraws it. */
export function authorization(history: ReviewHistory): Dated<EventOf<'build.authorized'>> | undefined {
  return decisions(sinceAuthorization(history), 'build.authorized')[0];
}

/** The authorization in force and what was done under it. Nothing earlier counts towards the build. */
export function sinceAuthorization({ entries }: ReviewHistory): Entry[] {
  const start = entries.findLastIndex((entry) => entry.kind === 'decision' && entry.event.type === 'build.authorized');
  return start > entries.findLastIndex(({ kind }) => kind === 'plan') ? entries.slice(start) : [];
}

export function turnOf({ result, failure }: Step): Turn | undefined {
  return result && 'turn' in result ? result.turn : failure?.turn;
}

export function agentOf({ start }: Round): AgentName {
  return 'inspector' in start ? start.inspector : start.agent;
}

/** What code found in the build at its latest proof or inspection. */
export function latestConcerns(history: ReviewHistory): Concern[] {
  const checked = sinceAuthorization(history).filter((entry) => entry.kind === 'proof' || entry.kind === 'inspection');
  return lastCompleted(checked)?.result?.concerns ?? [];
}

export function hasBuiltSince(entries: Entry[], { number }: Step): boolean {
  return (lastCompleted(ofKind(entries, 'build'))?.number ?? 0) > number;
}

/** A proof that times out has failed. One that was stopped, or whose machine went down, says nothing of the code. */
export function isCutShort({ failure }: Step): boolean {
  return failure !== undefined && !failure.timedOut;
}

export function hasPassed({ results }: EventOf<'proof.ended'>): boolean {
  return results.every(({ exitCode }) => exitCode === 0);
}

/** A proof during which the code changed does not count, whatever its commands said. */
export function isProved({ start, result }: StepOf<'proof'>): boolean {
  return result !== undefined && hasPassed(result) && result.tree === start.tree && result.changedFiles.length === 0;
}
