import type { AgentName } from '../graph/graph.ts';
import type { Dated } from '../log-definition.ts';
import type { EventOf } from './events.ts';
import { type Entry, ofKind, type ReviewHistory, type StepOf } from './history.ts';

/** The files as they are now. */
export type Facts = {
  /** Undefined if the file is missing. */
  plan: string | undefined;
  graph: string | undefined;
  /** Empty until a build is authorized, since nothing before that depends on the code. */
  tree: string;
  /** The loop is no longer as the review saw it end. */
  isLoopChanged?: boolean;
  /** The paths that differ between two trees. */
  changed(before: string, after: string): string[];
};

export type Checkout = Dated<EventOf<'build.authorized' | 'build.started' | 'loop.started'>>;

/** What an inspector must read: the diff from `since` to the tree as it is. None of its `authors` may. */
export type Assignment = { authors: AgentName[]; since: string; isPartial: boolean };

/** Where the first builder began. A later plan or authorization keeps it, so no code escapes inspection. */
export function baseline({ entries }: ReviewHistory): Checkout | undefined {
  for (const entry of entries) {
    if (isDelegated(entry)) return entry.start;
    const event = entry.kind === 'decision' ? entry.event : undefined;
    if (event?.type === 'build.authorized' && event.builder === 'claude') return event;
  }
  return undefined;
}

/**
 * No agent grades its own work. Whatever no delegated builder wrote counts as Claude's, so edits on top of a delegated
 * build need an inspector other than Claude, and the whole diff one that was no builder.
 */
export function assignments(history: ReviewHistory, facts: Facts): Assignment[] {
  const since = baseline(history)?.tree;
  if (since === undefined) return [];
  if (!history.entries.some(isDelegated)) return [{ authors: ['claude'], since, isPartial: false }];
  const whole = { authors: builders(history), since, isPartial: false };
  const edited = beforeOutsideEdit(history.entries, since, facts);
  return edited ? [whole, { authors: ['claude'], since: edited, isPartial: true }] : [whole];
}

/** The inspections that count towards an assignment, whichever agent held them. */
export function inspectionsOf(entries: Entry[], { authors, isPartial }: Assignment): StepOf<'inspection'>[] {
  return ofKind(entries, 'inspection').filter(
    ({ start }) => !authors.includes(start.inspector) && (isPartial || !start.isPartial),
  );
}

/** The agents that a build or a loop was delegated to, in order. */
export function builders({ entries }: ReviewHistory): AgentName[] {
  const agents = entries
    .filter(isDelegated)
    .flatMap((entry) => (entry.kind === 'build' ? entry.start.agent : (entry.result?.builders ?? [])));
  return [...new Set(agents)];
}

/** The paths that others have changed since the last delegated build. */
export function editsSinceDelegation({ entries }: ReviewHistory, facts: Facts): string[] {
  const last = entries.filter(isDelegated).at(-1);
  const left = last && beforeOutsideEdit(entries.slice(entries.indexOf(last)), last.start.tree, facts);
  return left ? facts.changed(left, facts.tree) : [];
}

export function isDelegated(entry: Entry): entry is Extract<Entry, { kind: 'build' | 'loop' }> {
  return entry.kind === 'build' || entry.kind === 'loop';
}

/** The tree just before the first edit that neither a delegated builder nor a proof made, if there was one. */
function beforeOutsideEdit(entries: Entry[], from: string, facts: Facts): string | undefined {
  let known = from;
  const isKnown = (tree: string): boolean => facts.changed(known, tree).length === 0;
  for (const entry of entries) {
    if (entry.kind === 'proof' && isKnown(entry.start.tree)) known = entry.result?.tree ?? known;
    if (!isDelegated(entry)) continue;
    if (!isKnown(entry.start.tree)) return known;
    known = entry.result?.tree ?? (entry.kind === 'build' ? entry.failure?.tree : undefined) ?? known;
  }
  return isKnown(facts.tree) ? undefined : known;
}
