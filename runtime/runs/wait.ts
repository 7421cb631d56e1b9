import type { RunState } from '../../machines/run/log.ts';
import { terminate } from '../../machines/run/owed.ts';
import { LmasError } from '../errors.ts';
import { followUntil } from '../log/follow.ts';
import type { WakeSender } from '../ports/wake.ts';
import { isQueued, needsClockNow, pathsToFollow, type SettleOptions, settleRun } from './settle.ts';
import type { RunLog } from './store.ts';

/** A dying process tree sends no file event. */
const STOPPING_POLL_MS = 50;

/** Returns once the run has ended. */
export function awaitRun(log: RunLog): Promise<void> {
  return settleUntil(log, hasEnded);
}

/** Ends the job's whole process tree, and returns when the run has ended: perhaps by itself, with its own result. */
export async function cancelRun(
  log: RunLog,
  { reason = 'it was cancelled', graceMs }: { reason?: string; graceMs?: number } = {},
): Promise<void> {
  if (isQueued(log.refresh())) {
    await (await log.world.jobs.launcher(log.state.created)).queue?.cancel(log, reason);
    // On another login node, the end is left for the log's owner to record.
    return log.readOnly ? undefined : awaitRun(log);
  }
  return settleUntil(log, hasEnded, {
    wanted: ({ created, run }) =>
      run.value === 'running' || run.value === 'orphaned'
        ? [terminate({ outcome: 'cancelled', reason, killAt: log.world.clock.now() + (graceMs ?? created.graceMs) })]
        : [],
  });
}

/** Gives up a wake that has not been delivered. The job is left alone. */
export async function releaseHandoff(log: RunLog, reason: string): Promise<boolean> {
  const wasOpen = log.offer({ type: 'handoff.released', reason });
  await settleRun(log);
  return wasOpen;
}

/**
 * The watcher's main loop. It returns once the run has no time limit to enforce, and no wake that it sent is unconfirmed.
 * `retries` is for a host that never picks up a stranded wake: the watcher then stays until that is delivered or given up.
 */
export function watchRun(log: RunLog, sender: WakeSender, { retries = false } = {}): Promise<void> {
  const isDone = (state: RunState): boolean => {
    const { handoff } = state;
    const isOursToSend = handoff?.value === 'sending' || (retries && handoff?.value === 'stranded');
    return !needsClockNow(log) && !(isOursToSend && handoff.context.claims.at(-1) === sender.liveness.token);
  };
  return settleUntil(log, isDone, { sender, isWatcher: true });
}

function hasEnded({ run }: RunState): boolean {
  return run.status === 'done';
}

async function settleUntil(log: RunLog, isDone: (state: RunState) => boolean, options?: SettleOptions): Promise<void> {
  const look = async (): Promise<true | undefined> => {
    for (; ; await log.world.clock.sleep(STOPPING_POLL_MS)) {
      if (!log.exists)
        throw new LmasError(`The run in ${log.dir} was deleted.`, 'If its job still runs, it is back when that ends.');
      await settleRun(log, options);
      if (isDone(log.state)) return true;
      // Waiting for another machine's run is allowed. Acting on it is not.
      if (options || log.readOnly?.kind !== 'remote') log.assertOurs();
      if (log.readOnly || log.state.run.value !== 'stopping' || isQueued(log)) return undefined;
    }
  };
  if (!(await look())) await followUntil(log.world, pathsToFollow(log), look);
}
