import { type Instance, SESSION_ASLEEP } from '../shared/instance.ts';
import type { Context } from './api.ts';
import { kindOf, readContext } from './messages.ts';

export async function addGuard({ session }: Context, instance: Instance): Promise<void> {
  await session.hook('prompt', async ({ sessionID, prompt, metadata }) => {
    const isContinuation = kindOf({ type: 'user', ...prompt, metadata }) === 'continuation';
    if (isContinuation && instance.sleepingOn(sessionID).length > 0) throw new Error(SESSION_ASLEEP);
  });

  // Synthetic messages bypass that hook. This one runs just before each model request.
  await session.hook('context', async ({ sessionID }) => {
    const [run] = instance.sleepingOn(sessionID);
    if (!run) return;

    // An active goal asks a model at every idle point whether to go on. The command fails if there is none.
    const [pause] = await Promise.allSettled([session.command({ sessionID, name: 'goal', text: 'pause' })]);
    if (pause.status === 'fulfilled') run.offer({ type: 'handoff.suspended' });

    const messages = await readContext(session, sessionID);
    const turnStart = messages.findLastIndex(({ type }) => type === 'assistant' || type === 'idle') + 1;
    const kinds = messages.slice(turnStart).flatMap((message) => kindOf(message) ?? []);
    if (kinds.length > 0 && kinds.every((kind) => kind === 'continuation'))
      await session.interrupt({ sessionID, resume: true });
  });
}
