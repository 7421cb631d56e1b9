import {
  type AnyActorScope,
  type AnyStateMachine,
  createEmptyActor,
  type EventFromLogic,
  type SnapshotFrom,
} from 'xstate';
import * as z from 'zod';

export type Typed = { type: string };

/** An event as a machine sees it: with the time at which it was recorded. */
export type Dated<Event extends Typed> = Event & { at: number };

/** In a log's first record: whose log it is, and on which machine it was started. */
export const Owner = z.object({
  stamp: z.string(),
  machine: z.string(),
  /** The log's folder then, by which a project that has moved is told from a copy. */
  path: z.string().optional(),
  inode: z.string().optional(),
});
export type Owner = z.infer<typeof Owner>;

/** What one kind of log means: which records it may hold, and the state that they fold into. */
export type LogDefinition<Opening extends Typed, Event extends Typed, State> = {
  kind: 'run' | 'loop' | 'review';
  /** The format of a new log: the oldest one whose readers would act rightly on it. */
  formatOf(opening: Opening): number;
  /** The first record, which freezes the inputs. */
  Opening: z.ZodType<Opening>;
  Event: z.ZodType<Event>;
  open(opening: Dated<Opening>): State;
  accepts(state: State, event: Dated<Event>): boolean;
  /** Called only with an accepted event. It may update `state` in place, where a copy would make replay quadratic. */
  apply(state: State, event: Dated<Event>): State;
  /** The state in a few words. Given an event, the part of the state that the event concerns. */
  describe(state: State, event?: Event): string;
  /** True once nothing can be owed any more. */
  isFinished(state: State): boolean;
};

/** Record a decision, or do something. An `intent` is recorded first, and only the process that recorded it acts. */
export type Effect<Event extends Typed, Action extends { do: string } = never> =
  { do: 'record'; event: Event } | (Action & { intent?: Event });

/** XState drops an unhandled event silently, and runs root handlers even after a final state. */
export function canTake<Event extends Typed>(
  snapshot: { status: string; can(event: Event): boolean },
  event: Event,
): boolean {
  return snapshot.status === 'active' && snapshot.can(event);
}

const nobody = createEmptyActor();
const ignore = (): void => {};

/** XState's `transition` makes one of these, with a new actor, for every event, which doubles the cost of a step. */
const NO_EFFECTS: AnyActorScope = {
  ...{ self: nobody, system: nobody.system, id: '', sessionId: '' },
  ...{ logger: ignore, defer: ignore, emit: ignore, stopChild: ignore, actionExecutor: ignore },
};

export function step<Machine extends AnyStateMachine>(
  machine: Machine,
  snapshot: SnapshotFrom<Machine>,
  event: EventFromLogic<Machine>,
): SnapshotFrom<Machine> {
  return machine.transition(snapshot, event, NO_EFFECTS) as SnapshotFrom<Machine>;
}
