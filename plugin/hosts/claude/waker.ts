import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import type { Receipt } from '../../../machines/handoff/owed.ts';
import { ifPossible } from '../../../runtime/errors.ts';
import type { Wake, Waker } from '../../../runtime/ports/wake.ts';
import { claimSending, isSent, releaseSending } from '../shared/send-once.ts';
import { announce, takeDown } from './pending-wakes.ts';
import { isAlive } from './process.ts';

const GraceSeconds = z.coerce.number().positive().catch(5);
const RING_EVERY_MS = 2000;
const CLOSED = 'Claude Code does not have the session open; it gets the wake when it is resumed';

/**
 * The plugin's hook gets the first chance, because it works in every permission mode and in whichever process the
 * session is open in now. A closed session is never resumed: that would spend money unseen, and can fork its history.
 */
export const claudeWaker: Waker = {
  async send(wake): Promise<Receipt> {
    const { dir } = wake;
    await offerToHooks(dir);
    if (!isSent(dir)) await sendToSocket(wake);
    if (!isSent(dir)) return { is: 'undelivered', reason: CLOSED };
    takeDown(dir);
    return { is: 'unconfirmed' };
  },
};

async function offerToHooks(dir: string): Promise<void> {
  const deadline = Date.now() + 1000 * GraceSeconds.parse(process.env.LMAS_CLAUDE_NATIVE_GRACE_SECONDS);
  do {
    // More than once, since a session that is just opening may not be watching yet. On a full disk, the socket is left.
    ifPossible(() => announce(dir));
    const next = Math.min(deadline, Date.now() + RING_EVERY_MS);
    while (!isSent(dir) && Date.now() < next) await sleep(50);
  } while (!isSent(dir) && Date.now() < deadline);
}

/** The route for a session that lacks the plugin, or whose file hook does not fire, as happens in some releases. */
async function sendToSocket({ dir, handoff: { address }, text, secret }: Wake): Promise<void> {
  if (!address?.socket || !isAlive(address.process)) return;
  const socket = connect(address.socket);
  const isOpen = await once(socket, 'connect').then(
    () => true,
    () => false,
  );
  if (!isOpen || !claimSending(dir)) return void socket.destroy();
  // With no session id in it, the message also reaches a conversation that was cleared.
  const lines = [
    { type: 'auth', token: secret },
    { type: 'user', message: { role: 'user', content: text } },
  ];
  socket.end(lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
  await once(socket, 'finish').catch(() => releaseSending(dir));
  socket.destroy();
}
