import type { Effect } from '../log-definition.ts';
import { type Assignment, inspectionsOf } from './authorship.ts';
import type { EventOf, ReviewEvent } from './events.ts';
import {
  authorization,
  decisions,
  type Entry,
  isStep,
  ofKind,
  type ReviewHistory,
  type StepStart,
  sinceAuthorization,
} from './history.ts';
import type { Review } from './machine.ts';

/** For a proof's snapshots, and for swapping its checks. */
const PROOF_MARGIN_MS = 120_000;

/** Only completed rounds are `used`. */
export type Allowance = { used: number; limit: number };

export function isSpent({ used, limit }: Allowance): boolean {
  return used >= limit;
}

export function planRounds({ opening, entries }: ReviewHistory): Allowance {
  return {
    used: completed(ofKind(entries, 'plan')),
    limit: opening.limits.planRounds + granted(entries, 'plan round'),
  };
}

/** A delegated builder's turns after the first build. */
export function fixRounds(history: ReviewHistory): Allowance {
  const builds = completed(ofKind(sinceAuthorization(history), 'build'));
  const used = authorization(history)?.builder === 'loop' ? builds : Math.max(0, builds - 1);
  return { used, limit: fixLimit(history) };
}

/** One after the build, and one after each fix. */
export function inspections(history: ReviewHistory, owed: Assignment): Allowance {
  return { used: completed(inspectionsOf(sinceAuthorization(history), owed)), limit: 1 + fixLimit(history) };
}

/** The time limit of a step's run. A proof may run twice, and itself holds each of those to `timeoutMs`. */
export function runLimitMs({ type, timeoutMs }: StepStart): number {
  return type === 'proof.started' ? 2 * timeoutMs + PROOF_MARGIN_MS : timeoutMs;
}

/** Blocks the review once too many rounds in a row have failed. A proof is no round. */
export function owedBlock({ opening, entries, snapshot }: Review): Effect<ReviewEvent>[] {
  const lastGood = entries.findLastIndex((entry) =>
    entry.kind === 'decision' ? entry.event.type === 'review.reopened' : entry.kind !== 'proof' && entry.result,
  );
  const failures = entries.slice(lastGood + 1).filter((entry) => isStep(entry) && entry.kind !== 'proof').length;
  if (!snapshot.matches('resting') || failures < opening.limits.failuresInARow) return [];
  return [{ do: 'record', event: { type: 'review.blocked', reason: `${failures} rounds in a row failed` } }];
}

function fixLimit(history: ReviewHistory): number {
  return history.opening.limits.fixRounds + granted(sinceAuthorization(history), 'fix round');
}

function granted(entries: Entry[], what: EventOf<'review.reopened'>['grants']): number {
  return decisions(entries, 'review.reopened').filter(({ grants }) => grants === what).length;
}

function completed(steps: { result?: unknown }[]): number {
  return steps.filter(({ result }) => result).length;
}
