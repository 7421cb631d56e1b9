import { LmasError } from '../errors.ts';
import { followUntil } from '../log/follow.ts';
import { type Agent, isLive, type SessionSpec, type TurnRef, type TurnState } from '../ports/agent.ts';
import type { World } from '../ports/world.ts';
import { whyStuck } from './stuck.ts';

const REFUSAL = { decision: 'reject', message: 'Nobody is here to allow that. Go on without it.' } as const;

export type TurnOptions = {
  /** Ends the wait, as the time limit does. */
  signal?: AbortSignal;
  /** Called with every state that the turn is seen in. */
  onState?: (state: TurnState) => void;
};

/**
 * Sends one prompt, and waits until its turn has ended or `timeoutMs` has passed. Nobody attends the turn, so every
 * permission request is refused. A turn that was not answered is stopped.
 */
export async function runTurn(
  world: World,
  agent: Agent,
  turn: TurnRef,
  prompt: string,
  timeoutMs: number,
  { signal, onState }: TurnOptions = {},
): Promise<TurnState> {
  const refused = new Set<string>();
  const look = async (): Promise<TurnState | undefined> => {
    const state = failIfStuck(await agent.look(turn));
    onState?.(state);
    const isLate = signal?.aborted || world.clock.now() >= turn.startedAt + timeoutMs;
    if (isLate || !(isLive(state) || state.is === 'unsent')) return state;
    if (state.is === 'asking' && !refused.has(state.request.id)) {
      refused.add(state.request.id);
      await agent.reply(state.request, REFUSAL);
    }
    return undefined;
  };
  let state: TurnState | undefined;
  try {
    await agent.send(turn, prompt);
    state = await followUntil(world, [], look, { subscribe: (hint) => agent.watch(hint), signal });
    return state;
  } finally {
    // If the program cannot be reached, the reason why the turn failed is the more useful error.
    if (state?.is !== 'answered') await agent.abort(turn.session).catch(() => {});
  }
}

/** Why a turn gave no answer, as a clause. */
export function whyUnanswered(state: TurnState): string {
  if (state.is === 'failed') return state.message.replace(/\.$/, '');
  if (state.is === 'retrying') return `it ran out of time, and the provider's last error was: ${state.message}`;
  return state.is === 'aborted' || state.is === 'cut' ? 'it was interrupted' : 'it ran out of time';
}

/** Opens a read-only session. Each call of the result is one turn in it, and gives that turn's text. */
export async function openReader(
  world: World,
  agent: Agent,
  spec: Omit<SessionSpec, 'access'>,
  timeoutMs: number,
  options: TurnOptions = {},
): Promise<(prompt: string) => Promise<string>> {
  const session = await agent.open({ ...spec, access: 'read' });
  let number = 0;
  return async (prompt: string): Promise<string> => {
    number += 1;
    const turn = { session, number, startedAt: world.clock.now() };
    const state = await runTurn(world, agent, turn, prompt, timeoutMs, options);
    if (state.is === 'answered') return state.texts.join('\n');
    throw new LmasError(`The session "${spec.title}" gave no answer: ${whyUnanswered(state)}.`, 'Try again.');
  };
}

function failIfStuck(state: TurnState): TurnState {
  if (state.is !== 'working') return state;
  const cause = whyStuck(state);
  const messages = {
    repeating: `it repeated a failing call ${state.repeatedFailures} times (${state.doing ?? 'a tool call'})`,
    empty: `the provider gave nothing in ${state.emptySteps} requests in a row`,
  };
  return cause ? { is: 'failed', cause: 'error', message: messages[cause] } : state;
}
