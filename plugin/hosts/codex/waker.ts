import type { Receipt } from '../../../machines/handoff/owed.ts';
import type { Waker } from '../../../runtime/ports/wake.ts';
import { exec, findOnPath } from '../../../runtime/system/process/exec.ts';
import { clip } from '../../../runtime/text.ts';
import { claimSending, releaseSending } from '../shared/send-once.ts';

/** Codex starts a turn on a queued message when the thread is open and idle, now or later, and tells nobody. */
export const codexWaker: Waker = {
  async send({ dir, text, handoff: { session, address = {} } }): Promise<Receipt> {
    // An upgrade may have moved the program since the job began, or be halfway through replacing it.
    const program = (address.program && findOnPath(address.program)) || findOnPath('codex');
    if (!program) return { is: 'undelivered', reason: 'there is no `codex` on PATH' };
    if (!claimSending(dir)) return { is: 'unconfirmed' };
    // Without --resume, which would have a daemon run a closed thread where nobody sees it.
    const args = ['queue', `--thread=${session}`, `--message=${text}`];
    const env = { ...process.env, CODEX_HOME: address.home };
    const { exitCode, stderr } = await exec(program, args, { env, timeoutMs: 60_000 });
    // One that was killed may have stored the message first.
    if (!exitCode) return { is: 'unconfirmed' };
    releaseSending(dir);
    return { is: 'undelivered', reason: `codex queue failed: ${clip(stderr.trim().split('\n').at(-1) ?? '', 300)}` };
  },
};
