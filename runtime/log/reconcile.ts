import type { Effect, Typed } from '../../machines/log-definition.ts';
import { crashPoint } from './crash-point.ts';
import type { EventLog } from './event-log.ts';

export type Reconciler<Event extends Typed, State, Action extends { do: string }> = {
  /** Asked again after every step, so it reads the clock and the world afresh. */
  owed(state: State): Effect<Event, Action>[];
  /** Returns the event that records the result, if there is one yet. */
  perform(action: Action): Promise<Event | undefined> | Event | undefined;
};

/**
 * Replay, ask what is owed, record the intent, perform, record the result; until nothing is owed that could move
 * the log now. Any number of processes may do this to one log at once.
 */
export async function reconcile<Opening extends Typed, Event extends Typed, State, Action extends { do: string }>(
  log: EventLog<Opening, Event, State>,
  reconciler: Reconciler<NoInfer<Event>, NoInfer<State>, Action>,
): Promise<void> {
  // An action that recorded nothing is waiting for something outside, so it is tried again only once the log has grown.
  const triedAt = new Map<string, number>();
  while (log.refresh().isReadable && !log.readOnly) {
    const effect = reconciler.owed(log.state).find((owed) => triedAt.get(JSON.stringify(owed)) !== log.length);
    if (!effect) return;
    if (isRecord(effect)) {
      crashPoint(`before:${effect.event.type}`);
      if (log.tryAppend(effect.event)) crashPoint(`after:${effect.event.type}`);
      continue;
    }
    if (effect.intent && !log.tryAppend(effect.intent)) continue;
    triedAt.set(JSON.stringify(effect), log.length);
    crashPoint(`before:${effect.do}`);
    const result = await reconciler.perform(effect);
    crashPoint(`after:${effect.do}`);
    if (result) log.offer(result);
  }
}

function isRecord<Event extends Typed>(
  effect: Effect<Event, { do: string }>,
): effect is { do: 'record'; event: Event } {
  return effect.do === 'record';
}
