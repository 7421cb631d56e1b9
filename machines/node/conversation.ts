import type { Model } from '../graph/graph.ts';
import type { Dated } from '../log-definition.ts';
import type { Hold, Interruption, RunResult, TurnEvent } from './events.ts';
import type { TurnResult } from './results.ts';

/** What the next prompt has to say. */
export type NextPrompt =
  | { say: 'task' | 'continue' | 'nudge' }
  | { say: 'wake'; results: RunResult[] }
  | { say: 'answer' | 'again'; text: string };

export type Turn = {
  /** Counts the session's turns from 1. */
  number: number;
  startedAt: number;
  /** A turn has none while it is held, nor after a restart until it is seen working. */
  deadline?: number;
  hold?: Hold;
  /** The last error after which the host tried the provider again. */
  retried?: string;
  /** Its driver died. A host aborts its turns as it exits, so an abort is then not taken for the user's. */
  isOrphan?: boolean;
  stopping?: 'deadline' | 'pause';
};

/** One role's session, from its first prompt to its last result. Every role takes its turns in the same way. */
export type Conversation = {
  session?: { id: string; model: Model; tree?: string };
  cue: NextPrompt;
  turns: number;
  turn?: Turn;
  /** The last turn's result, until something is decided about it. */
  result?: TurnResult;
  jobs: string[];
  /** How many results were refused as invalid. */
  refusals: number;
  /** What the person said to a permission request. It outlives a restart, after which the request comes again. */
  consent?: { request: string; text: string };
  interruption?: Interruption & { at: number };
  restarts: number;
  outage?: { since: number; failedTurns: number };
};

export const NEW_CONVERSATION: Conversation = { cue: { say: 'task' }, turns: 0, jobs: [], refusals: 0, restarts: 0 };

/** The troubles that a finished turn, or a person who resumes the loop, puts behind us. */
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

export function applyTurnEvent(conversation: Conversation, event: Dated<TurnEvent>): Conversation {
  switch (event.type) {
    case 'session.opened':
      return { ...conversation, session: { id: event.session, model: event.model, tree: event.tree } };
    case 'turn.started': {
      const turn = { number: conversation.turns + 1, startedAt: event.at, deadline: event.deadline };
      return { ...conversation, turns: turn.number, turn, interruption: undefined };
    }
    case 'turn.held': {
      const held = withTurn(conversation, {
        deadline: undefined,
        isOrphan: false,
        hold: { cause: event.cause, detail: event.detail },
      });
      if (event.cause !== 'outage') return held;
      return {
        ...withTurn(held, { retried: event.detail }),
        outage: conversation.outage ?? { since: event.at, failedTurns: 0 },
      };
    }
    case 'turn.continued':
      return withTurn(conversation, { deadline: event.deadline, hold: undefined, isOrphan: false });
    case 'turn.metered':
      return conversation;
    case 'turn.stopping':
      return withTurn(conversation, { stopping: event.cause });
    case 'turn.ended':
      return {
        ...conversation,
        ...NO_FAILURES,
        turn: undefined,
        consent: undefined,
        result: event.result,
        jobs: event.jobs,
      };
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

/** The same session, ready to be told `cue`. */
export function cued(conversation: Conversation, cue: NextPrompt): Conversation {
  return { ...conversation, cue, result: undefined, jobs: [] };
}

function interrupt(
  conversation: Conversation,
  event: Dated<Extract<TurnEvent, { type: 'turn.interrupted' }>>,
): Conversation {
  const { cause, detail, at, jobs, wasSent } = event;
  const { since = at, failedTurns = 0 } = conversation.outage ?? {};
  return {
    ...conversation,
    turn: undefined,
    jobs,
    cue: wasSent ? { say: 'continue' } : conversation.cue,
    interruption: { cause, detail, at },
    restarts: conversation.restarts + Number(cause === 'restart'),
    outage: cause === 'outage' ? { since, failedTurns: failedTurns + 1 } : conversation.outage,
  };
}
