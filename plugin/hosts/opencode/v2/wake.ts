import * as z from 'zod';
import type { Receipt } from '../../../../machines/handoff/owed.ts';
import type { Wake, Waker } from '../../../../runtime/ports/wake.ts';
import type { Sessions } from './api.ts';
import { readContext } from './messages.ts';
import { IsBusy, isMissingSession } from './records.ts';

const Stored = z.object({ time: z.object({ created: z.number() }) });

export function waker2(sessions: Sessions): Required<Waker> {
  /** Storing the same id again changes nothing, and returns the first. The turn takes the session's agent and model. */
  const store = async ({ handoff, runId, text, summary }: Wake, resume: boolean): Promise<number> => {
    const message = { sessionID: handoff.session, id: `msg_${runId}`, text, description: summary, resume };
    return Stored.parse(await sessions.synthetic({ ...message, metadata: { source: 'lmas' } })).time.created;
  };

  async function send(wake: Wake): Promise<Receipt> {
    // The host runs no turn in a session whose folder is gone.
    if (wake.hasMoved) await sessions.move({ sessionID: wake.handoff.session, directory: wake.handoff.directory });
    if (wake.suspended) {
      // Resuming the goal starts a turn, which then carries the wake too. It fails if the user has cleared the goal.
      await store(wake, false);
      await sessions.command({ sessionID: wake.handoff.session, name: 'goal', text: 'resume' }).catch(() => {});
    }
    await store(wake, true);
    return { is: 'stored', busy: true };
  }

  async function check(wake: Wake): Promise<Receipt> {
    const sessionID = wake.handoff.session;
    const storedAt = await store(wake, false);
    const busy = IsBusy.parse(await sessions.get({ sessionID }));
    // By time, because a compaction may already have taken the wake out of the context.
    const messages = await readContext(sessions, sessionID);
    const isAnswered = messages.some((message) => message.type === 'assistant' && message.time.created >= storedAt);
    return isAnswered ? { is: 'answered' } : { is: 'stored', busy };
  }

  return { send: (wake) => send(wake).catch(goneIfDeleted), check: (wake) => check(wake).catch(goneIfDeleted) };
}

function goneIfDeleted(error: unknown): Receipt {
  if (isMissingSession(error)) return { is: 'gone', reason: 'the session was deleted' };
  throw error;
}
