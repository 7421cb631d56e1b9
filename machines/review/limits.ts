import type { Effect } from '../chart.ts';
import type { AgentName, EventOf, ReviewEvent } from './events.ts';
import { authorization, decisions, type Entry, isStep, type Ledger, ofKind, sinceAuthorization } from './ledger.ts';
import type { Review } from './machine.ts';

/** Only completed rounds are `used`. */
export type Allowance = { used: number; limit: number };

export function isSpent({ used, limit }: Allowance): boolean {
  return used >= limit;
}

export function planRounds({ opening, entries }: Ledger): Allowance {
  return {
    used: completed(ofKind(entries, 'plan')),
    limit: opening.limits.planRounds + granted(entries, 'plan round'),
  };
}

/** A delegated builder's turns after the first build. */
export function fixRounds(ledger: Ledger): Allowance {
  const builds = completed(ofKind(sinceAuthorization(ledger), 'build'));
  const used = authorization(ledger)?.builder === 'loop' ? builds : Math.max(0, builds - 1);
  return { used, limit: fixLimit(ledger) };
}

/** One after the build, and one after each fix. */
export function inspections(ledger: Ledger, inspector: AgentName): Allowance {
  const steps = ofKind(sinceAuthorization(ledger), 'inspection').filter(({ start }) => start.inspector === inspector);
  return { used: completed(steps), limit: 1 + fixLimit(ledger) };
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

function fixLimit(ledger: Ledger): number {
  return ledger.opening.limits.fixRounds + granted(sinceAuthorization(ledger), 'fix round');
}

function granted(entries: Entry[], what: EventOf<'review.reopened'>['grants']): number {
  return decisions(entries, 'review.reopened').filter(({ grants }) => grants === what).length;
}

function completed(steps: { result?: unknown }[]): number {
  return steps.filter(({ result }) => result).length;
}
