import type { Model } from '../../machines/graph/graph.ts';
import type { Handoff } from '../../machines/handoff/events.ts';
import type { ModelChoice } from '../../machines/loop/events.ts';
import type { Usage } from '../../machines/node/events.ts';
import { LmasError } from '../errors.ts';
import { type Follower, follow } from '../log/follow.ts';

/** A child session has its parent's rights, or of those only the right to read and search. */
export type Child = { parent: string; title: string; speaker: ModelChoice; access: 'parent' | 'read' };

/** One prompt and all that follows from it. `number` counts a session's turns from 1. An orphan's host has died. */
export type TurnRef = { session: string; number: number; startedAt: number; isOrphan?: boolean };

export type PermissionRequest = { id: string; session: string; text: string };
export type PermissionReply = { decision: 'once' | 'always' | 'reject'; message?: string };

export type TurnState =
  | { is: 'unsent' | 'working' }
  /** The provider is down, and the host itself is trying again. */
  | { is: 'retrying'; message: string }
  | { is: 'asking'; request: PermissionRequest }
  | { is: 'answered'; texts: string[] }
  /** Someone interrupted it, or the host died under it. */
  | { is: 'aborted' | 'cut' }
  /** An outage is a 429, a 5xx or no connection. `isUnsent` if the host did not even store the prompt. */
  | { is: 'failed'; message: string; isOutage: boolean; isUnsent?: boolean };

/** The way to a host's sessions. What a subagent asks or spends counts as its parent's. */
export type Agents = {
  /** The kind of host, by a name that is shown to people. */
  host: string;
  /** How a handoff names this kind of host. */
  handoff: Pick<Handoff, 'adapter' | 'address'>;
  speakerOf(session: string): Promise<ModelChoice>;
  models(): Promise<Model[]>;
  open(child: Child): Promise<string>;
  /** Returns without waiting for the turn. Call it only for a turn that is `unsent`, as one just sent may still be. */
  send(turn: TurnRef, text: string): Promise<void>;
  look(turn: TurnRef): Promise<TurnState>;
  /** Returns once the session is idle, and no command that a dead host began in it is still running. */
  abort(session: string): Promise<void>;
  reply(request: PermissionRequest, reply: PermissionReply): Promise<void>;
  /** The session's total so far. */
  usage(session: string): Promise<Usage>;
  /** What a command in the session's shell tool would get. */
  environment(session: string): Promise<NodeJS.ProcessEnv>;
  /** Shows text to the person in a session, with no model request. */
  tell(session: string, text: string): Promise<void>;
  /** Calls `listener` when some turn may have changed its state. Returns a function that ends this. */
  onActivity(listener: () => void): () => void;
};

export function isLive({ is }: TurnState): boolean {
  return is === 'working' || is === 'retrying' || is === 'asking';
}

export function isOutageStatus(status: number | undefined): boolean {
  return status === 429 || (status !== undefined && status >= 500);
}

/** Opens a read-only child of `parent`. Each call of the result is one turn in it, and gives that turn's text. */
export async function openReader(
  agents: Agents,
  parent: string,
  title: string,
  timeoutMs: number,
): Promise<(prompt: string) => Promise<string>> {
  const session = await agents.open({ parent, title, speaker: await agents.speakerOf(parent), access: 'read' });
  let number = 0;
  return async (prompt: string): Promise<string> => {
    number += 1;
    const turn = { session, number, startedAt: Date.now() };
    await agents.send(turn, prompt);
    const state = await lookUntil(agents, turn, turn.startedAt + timeoutMs);
    if (state.is === 'answered') return state.texts.join('\n');
    await agents.abort(session);
    const why = 'message' in state ? state.message : isLive(state) ? 'it ran out of time' : 'it was interrupted';
    throw new LmasError(`The session "${title}" gave no answer: ${why}.`, 'Try again.');
  };
}

async function lookUntil(agents: Agents, turn: TurnRef, deadline: number): Promise<TurnState> {
  let follower: Follower | undefined;
  const unsubscribe = agents.onActivity(() => follower?.hint());
  try {
    return await new Promise<TurnState>((resolve, reject) => {
      follower = follow(async () => {
        const state = await agents.look(turn);
        if (!(isLive(state) || state.is === 'unsent') || Date.now() >= deadline) resolve(state);
        return [];
      }, reject);
    });
  } finally {
    unsubscribe();
    await follower?.stop();
  }
}
