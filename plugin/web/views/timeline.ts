import type { Dated } from '../../../machines/log-definition.ts';
import type { LoopEvent } from '../../../machines/loop/events.ts';
import { isOpen, type LoopState, type NodeState } from '../../../machines/loop/state.ts';
import { countAttempts } from '../../../machines/node/history.ts';
import { questionOf } from '../../../machines/node/view.ts';

export type Activity = 'work' | 'gate' | 'review' | 'landing' | 'sleep' | 'waiting' | 'stopped';

/** A stretch of one attempt. It has no end while it lasts. `failed` marks the one that its attempt failed in. */
export type Bar = { is: Activity; attempt: number; from: number; to?: number; failed?: true };

const ACTIVITIES: Partial<Record<NodeState['snapshot']['value'], Activity>> = {
  checking: 'gate',
  lightReview: 'review',
  deepReview: 'review',
  rootCause: 'review',
  queued: 'landing',
  landing: 'landing',
  merging: 'landing',
};

/** These go on while no process drives the loop. */
const UNDRIVEN: Activity[] = ['sleep', 'waiting', 'stopped'];

/** What each node of a loop was doing when. It depends only on the events that it is given. */
export class Timeline {
  readonly #bars = new Map<string, Bar[]>();
  readonly #open = new Map<string, Bar>();
  #lastAt = 0;

  /** `state` is the loop's after `event`. The cost grows only with the nodes that are at work. */
  add(state: LoopState, event: Dated<LoopEvent>): void {
    // The log does not say when a driver died, only when it last wrote.
    if (event.type === 'driver.claimed') this.#stopAll(this.#lastAt);
    if (event.type === 'driver.slept') this.#stopAll(Math.max(this.#lastAt, event.at - event.ms));
    if (event.type === 'attempt.failed') Object.assign(this.#open.get(event.node) ?? {}, { failed: true });
    const active = new Map(isOpen(state) ? [...state.active].map((node) => [node.spec.id, node]) : []);
    for (const id of new Set([...this.#open.keys(), ...active.keys()])) {
      const node = active.get(id);
      const is = node && activityOf(state, node);
      this.#turnTo(id, is && { is, attempt: countAttempts(node.attempts), from: event.at }, event.at);
    }
    this.#lastAt = event.at;
  }

  /** With `until`, the bars that need a driver end there. */
  barsOf(id: string, until?: number): Bar[] {
    return (this.#bars.get(id) ?? []).map((bar) => ({
      ...bar,
      to: bar.to ?? (UNDRIVEN.includes(bar.is) ? undefined : until),
    }));
  }

  #stopAll(at: number): void {
    for (const [id, { is, attempt }] of [...this.#open])
      if (!UNDRIVEN.includes(is)) this.#turnTo(id, { is: 'stopped', attempt, from: at }, at);
  }

  #turnTo(id: string, next: Bar | undefined, at: number): void {
    const open = this.#open.get(id);
    if (open?.is === next?.is && open?.attempt === next?.attempt) return;
    if (open) open.to = at;
    this.#open.delete(id);
    if (!next) return;
    this.#open.set(id, next);
    if (!this.#bars.has(id)) this.#bars.set(id, []);
    this.#bars.get(id)?.push(next);
  }
}

function activityOf({ loop }: LoopState, { snapshot }: NodeState): Activity | undefined {
  if (questionOf(snapshot)) return 'waiting';
  if (snapshot.value === 'sleeping') return 'sleep';
  if (loop.value === 'paused') return 'stopped';
  return snapshot.value === 'rejected' ? undefined : (ACTIVITIES[snapshot.value] ?? 'work');
}
