import { LmasError } from '../errors.ts';
import { followUntil } from '../log/follow.ts';
import { type Agent, isLive, type SessionSpec, type TurnRef, type TurnState } from '../ports/agent.ts';
import type { World } from '../ports/world.ts';

/** Sends one prompt, and waits until its turn has ended or `timeoutMs` has passed. Unless it was answered, it is stopped. */
export async function runTurn(
  world: World,
  agent: Agent,
  turn: TurnRef,
  prompt: string,
  timeoutMs: number,
): Promise<TurnState> {
  await agent.send(turn, prompt);
  const look = async (): Promise<TurnState | undefined> => {
    const state = await agent.look(turn);
    const isOver = !(isLive(state) || state.is === 'unsent') || world.clock.now() >= turn.startedAt + timeoutMs;
    return isOver ? state : undefined;
  };
  const state = await followUntil(world, [], look, { subscribe: (hint) => agent.watch(hint) });
  if (state.is !== 'answered') await agent.abort(turn.session);
  return state;
}

/** Opens a read-only session. Each call of the result is one turn in it, and gives that turn's text. */
export async function openReader(
  world: World,
  agent: Agent,
  spec: Omit<SessionSpec, 'access'>,
  timeoutMs: number,
): Promise<(prompt: string) => Promise<string>> {
  const session = await agent.open({ ...spec, access: 'read' });
  let number = 0;
  return async (prompt: string): Promise<string> => {
    number += 1;
    const state = await runTurn(world, agent, { session, number, startedAt: world.clock.now() }, prompt, timeoutMs);
    if (state.is === 'answered') return state.texts.join('\n');
    const why = 'message' in state ? state.message : isLive(state) ? 'it ran out of time' : 'it was interrupted';
    throw new LmasError(`The session "${spec.title}" gave no answer: ${why}.`, 'Try again.');
  };
}
