import type { Dated } from '../log-definition.ts';
import type { Concern } from './concerns/concern.ts';
import type { EventOf, Hold, Interruption, RunResult, StopCause, TurnEvent } from './events.ts';
import type { TurnResult } from './results.ts';

/** What the next prompt has to say. */
export type NextPrompt =
  | { say: 'task' | 'nudge' | 'repeating' }
  /** A host tells the model that the user refused the call whose permission `request` was open when its turn stopped. */
  | { say: 'continue'; request?: string }
  | { say: 'wake'; results: RunResult[] }
  | { say: 'concerns'; concerns: Concern[] }
  | { say: 'answer' | 'again' | 'merge'; text: string };

export type Turn = {
  /** Counts the session's turns from 1. */
  number: number;
  startedAt: number;
  /** A turn has none while it is held, nor after a restart until it is seen working. */
  deadline?: number;
  hold?: Hold;
  /** The host has tried the provider again after an error. */
  wasRetried?: boolean;
  /** Its driver died. A host aborts its turns as it exits, so an abort is then not taken for the user's. */
  isOrphan?: boolean;
  stopping?: StopCause;
};

/** One role's session, from its first prompt to its last result. Every role takes its turns in the same way. */
export type Conversation = {
  session?: Omit<EventOf<'session.opened'>, 'type' | 'node'>;
  next: NextPrompt;
  /** The session has been given its task, so a prompt need only say what is new. */
  hasTask: boolean;
  turns: number;
  tokens: number;
  turn?: Turn;
  /** The last turn's result, until something is decided about it. */
  result?: TurnResult;
  /** Why lmas stopped the last turn, if it did. */
  stopped?: StopCause;
  jobs: string[];
  /** How many results were refused as invalid. */
  refusals: number;
  /** What the person said to a permission request. It outlives a restart, after which the request comes again. */
  consent?: { request: string; text: string };
  interruption?: Interruption & { at: number };
  restarts: number;
  outage?: { since: number; failedTurns: number };
};

export const NEW_CONVERSATION: Conversation = {
  next: { say: 'task' },
  hasTask: false,
  turns: 0,
  tokens: 0,
  jobs: [],
  refusals: 0,
  restarts: 0,
};

/** A finished turn, or a person who resumes the loop, starts these counts anew. */
export const NO_FAILURES = { interruption: undefined, restarts: 0, outage: undefined } satisfies Partial<Conversation>;

export function acceptsTurnEvent({ session, turn, result, consent }: Conversation, event: TurnEvent): boolean {
  switch (event.type) {
    case 'session.opened':
      return !session;
    case 'turn.started':
      return session !== undefined && !turn && !result;
    case 'permission.answered':
      return turn?.hold?.cause === 'permission';
    case 'permission.replied':
      return turn !== undefined && consent !== undefined;
    default:
      return turn !== undefined;
  }
}

export function applyTurnEvent(before: Conversation, event: Dated<TurnEvent>): Conversation {
  const conversation = 'usage' in event ? { ...before, tokens: event.usage.tokens } : before;
  switch (event.type) {
    case 'session.opened':
      return { ...conversation, session: event };
    case 'turn.started': {
      const turn = { number: conversation.turns + 1, startedAt: event.at, deadline: event.deadline };
      return { ...conversation, turns: turn.number, turn, interruption: undefined };
    }
    case 'turn.held':
      return hold(conversation, event);
    case 'turn.continued':
      return withTurn(conversation, { deadline: event.deadline, hold: undefined, isOrphan: false });
    case 'turn.metered':
      // A provider that has given more tokens is working again.
      return { ...conversation, outage: undefined };
    case 'turn.stopping':
      return withTurn(conversation, { stopping: event.cause });
    case 'turn.ended': {
      const ended = { turn: undefined, consent: undefined, hasTask: true, stopped: conversation.turn?.stopping };
      return { ...conversation, ...NO_FAILURES, ...ended, result: event.result, jobs: event.jobs };
    }
    case 'turn.interrupted':
      return interrupt(conversation, event);
    case 'permission.answered':
      return { ...conversation, consent: { request: conversation.turn?.hold?.detail ?? '', text: event.text } };
    case 'permission.replied':
      return { ...withTurn(conversation, { hold: undefined }), consent: undefined };
  }
}

export function withTurn(conversation: Conversation, change: Partial<Turn>): Conversation {
  return { ...conversation, turn: conversation.turn && { ...conversation.turn, ...change } };
}

/** The same session, ready to be told `next`. */
export function withPrompt(conversation: Conversation, next: NextPrompt): Conversation {
  return { ...conversation, next, result: undefined, jobs: [] };
}

/** For a session that can no longer be reached. A new one is told the task, and then what this one was to hear. */
export function withoutSession(conversation: Conversation): Conversation {
  const { next, result, jobs, turn } = conversation;
  return { ...NEW_CONVERSATION, next: turn ? { say: 'continue' } : next, result, jobs };
}

/** Time that the machine slept counts against neither a turn nor an outage. */
export function afterSleep(conversation: Conversation, ms: number): Conversation {
  const { turn, outage } = conversation;
  const deadline = turn?.deadline === undefined ? undefined : turn.deadline + ms;
  return { ...withTurn(conversation, { deadline }), outage: outage && { ...outage, since: outage.since + ms } };
}

function hold(conversation: Conversation, { cause, detail, at }: Dated<EventOf<'turn.held'>>): Conversation {
  const held = withTurn(conversation, { deadline: undefined, isOrphan: false, hold: { cause, detail } });
  if (cause === 'permission') return { ...held, outage: undefined };
  return { ...withTurn(held, { wasRetried: true }), outage: conversation.outage ?? { since: at, failedTurns: 0 } };
}

function openRequest({ turn, consent }: Conversation): string | undefined {
  return turn?.hold?.cause === 'permission' ? turn.hold.detail : consent?.request;
}

function interrupt(conversation: Conversation, event: Dated<EventOf<'turn.interrupted'>>): Conversation {
  const { cause, detail, retryAt, at, jobs, wasSent } = event;
  const { since = at, failedTurns = 0 } = conversation.outage ?? {};
  return {
    ...conversation,
    turn: undefined,
    jobs,
    next: wasSent ? { say: 'continue', request: openRequest(conversation) } : conversation.next,
    hasTask: conversation.hasTask || wasSent,
    interruption: { cause, detail, retryAt, at },
    restarts: conversation.restarts + Number(cause === 'restart'),
    outage: cause === 'outage' ? { since, failedTurns: failedTurns + 1 } : conversation.outage,
  };
}
