import * as z from 'zod';
import type { Receipt } from '../../../../machines/handoff/owed.ts';
import { waitUntil } from '../../../../runtime/log/follow.ts';
import type { Wake, Waker } from '../../../../runtime/ports/wake.ts';
import { realClock } from '../../../../runtime/system/clock.ts';
import { type Api, ifFound } from '../shared/server-api.ts';
import { isFromPerson, Message, messagesBackTo, sessionPath } from './messages.ts';
import { requireSupportedHost } from './version.ts';

const GONE: Receipt = { is: 'gone', reason: 'the session was deleted' };
const STORING = { pollMs: 40, limitMs: 10_000 };

/** `apiIn` reaches the host's instance for a folder. A turn runs in the folder of the instance that was asked. */
export function waker1(apiIn: (directory: string) => Api): Required<Waker> {
  // One wake at a time: one that is stored behind a newer one would count as answered by a turn that never saw it.
  let queue: Promise<unknown> = Promise.resolve();
  return {
    send(wake): Promise<Receipt> {
      const sending = queue.then(() => send(apiIn(wake.handoff.directory), wake));
      queue = sending.catch(() => {});
      return sending;
    },
    check: async (wake) => (await progress(apiIn(wake.handoff.directory), wake)) ?? { is: 'stored', busy: false },
  };
}

/**
 * The host dates a prompt before it stores it. A wake that is stored just after a step began therefore sorts before that
 * step's answer, and the next request would end on the model's own words, with nothing to answer. This puts it after.
 */
export function putWakesInOrder(messages: Pick<Message, 'info'>[]): void {
  for (const wake of messages.filter(({ info }) => info.id.startsWith('msg_lmas_')).reverse()) {
    const index = messages.indexOf(wake);
    const next = messages[index + 1];
    if (next?.info.role === 'assistant' && next.info.parentID !== wake.info.id) messages.splice(index, 2, next, wake);
  }
}

async function send(api: Api, wake: Wake): Promise<Receipt> {
  const { session } = wake.handoff;
  // The id alone does not keep a repeat from starting a turn, so the wake is looked up first.
  const [earlier, messages] = await Promise.all([
    wake.isFirstTry ? undefined : progress(api, wake),
    ifFound(messagesBackTo(api, session, isFromPerson)),
    requireSupportedHost(api),
  ]);
  if (!messages) return GONE;
  if (earlier && (earlier.is !== 'stored' || earlier.busy)) return earlier;

  // The host runs no turn in a session whose folder is gone.
  if (wake.hasMoved) {
    const destination = { directory: wake.handoff.directory };
    await api('POST', '/experimental/control-plane/move-session', { sessionID: session, destination });
  }

  // Left out, the agent would be reset to the default one, with all its rights. It is not taken from the session's
  // own record, since any plugin's prompt overwrites that.
  const speaker = messages.findLast(isFromPerson) ?? messages.find(({ info }) => info.role === 'user');
  const { agent, model, system } = speaker?.info ?? {};
  await api('POST', `${sessionPath(session)}/prompt_async`, {
    messageID: messageId(wake),
    agent,
    model: model && { providerID: model.providerID, modelID: model.modelID },
    variant: model?.variant,
    system,
    // Oh My OpenAgent would take a prompt that is not synthetic as a new goal.
    parts: [{ id: `prt_${wake.runId}`, type: 'text', text: wake.text, synthetic: true }],
  });

  // 204 means only "accepted". With an agent that no longer exists, nothing is ever stored.
  // The host has one thread, so asking it at once would only delay it.
  await realClock.sleep(STORING.pollMs);
  if (await waitUntil(realClock, () => stored(api, wake), STORING)) return { is: 'stored', busy: true };
  return { is: 'undelivered', reason: `OpenCode accepted the wake for the agent "${agent}" but did not store it` };
}

/** Undefined if the wake is not in the session. */
async function progress(api: Api, wake: Wake): Promise<Receipt | undefined> {
  const { session } = wake.handoff;
  const message = await stored(api, wake);
  if (!message) return undefined;
  const { created } = message.info.time;
  const busy = session in z.record(z.string(), z.unknown()).parse(await api('GET', '/session/status'));
  const recent = await messagesBackTo(api, session, ({ info }) => info.time.created <= created);
  // A turn answers the newest prompt, and with it all before.
  const prompts = new Set(recent.filter(({ info }) => info.time.created > created).map(({ info }) => info.id)).add(
    message.info.id,
  );
  // The host stores an empty answer before it asks the model. If it is killed then, it never takes the turn up again.
  const isAnswered = recent.some(
    ({ info, parts }) => prompts.has(info.parentID ?? '') && (parts.length > 0 || info.time.completed),
  );
  return isAnswered ? { is: 'answered' } : { is: 'stored', busy };
}

async function stored(api: Api, wake: Wake): Promise<Message | undefined> {
  const path = `${sessionPath(wake.handoff.session)}/message/${encodeURIComponent(messageId(wake))}`;
  const message = Message.optional().parse(await ifFound(api('GET', path)));
  return message?.parts.length ? message : undefined;
}

function messageId({ runId }: Wake): string {
  return `msg_${runId}`;
}
