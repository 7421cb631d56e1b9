import type { HandoffEvent } from '../../machines/handoff/events.ts';
import { eventOfReceipt, owedWake, type Receipt, type WakeAction } from '../../machines/handoff/owed.ts';
import type { Effect } from '../../machines/log-definition.ts';
import { explain } from '../errors.ts';
import { appendNote, readText } from '../log/files.ts';
import type { Wake, WakeSender } from '../ports/wake.ts';
import { runPaths } from './paths.ts';
import { wakePrompt, wakeSummary } from './prompts.ts';
import type { RunLog } from './store.ts';

/** A host has one thread, so asking it about a wake at once would delay its sending the wake to the model. */
const HEAD_START_MS = 200;

export function owedDelivery({ world, state }: RunLog, sender: WakeSender): Effect<HandoffEvent, WakeAction>[] {
  const { created, handoff } = state;
  if (handoff?.status !== 'active' || handoff.value === 'waiting') return [];
  if (!created.handoff || !sender.wakerFor(created.handoff)) return [];
  const { home } = created.handoff;
  const claim = sender.liveness.announce();
  const mayDeliver = home === claim || (sender.adoptsOrphans && !world.jobs.isAlive(home));
  const isClaimHeld = world.jobs.isAlive(handoff.context.claims.at(-1));
  return owedWake(handoff, { claim, mayDeliver, isClaimHeld }, world.clock.now());
}

/** Whether the wake is ready and no living process will send it. A stranded wake does not count: it waits for its host. */
export function isWakeUnattended({ world, state }: RunLog): boolean {
  const { created, handoff } = state;
  const isUnclaimed =
    handoff?.value === 'due' || (handoff?.value === 'sending' && !world.jobs.isAlive(handoff.context.claims.at(-1)));
  return isUnclaimed && !world.jobs.isAlive(created.handoff?.home);
}

export async function performDelivery(
  log: RunLog,
  sender: WakeSender,
  action: WakeAction,
): Promise<HandoffEvent | undefined> {
  const { world } = log;
  const { created, handoff } = log.state;
  const waker = created.handoff && sender.wakerFor(created.handoff);
  if (!waker || !created.handoff || !handoff) return undefined;
  const paths = runPaths(log.dir);
  const wake: Wake = {
    runId: log.id,
    dir: log.dir,
    handoff: created.handoff,
    text: wakePrompt(log),
    summary: wakeSummary(log),
    isFirstTry: handoff.context.claims.length === 1,
    hasMoved: log.origin !== undefined && !world.store.exists(log.origin),
    suspended: handoff.context.suspended,
    secret: readText(world, paths.wakeSecret),
  };
  const asking = action.do === 'confirm' && waker.check ? waker.check(wake) : waker.send(wake);
  const receipt = await asking.catch((error: unknown): Receipt => ({ is: 'undelivered', reason: explain(error) }));
  if (action.do === 'wake' && receipt.is === 'stored') await world.clock.sleep(HEAD_START_MS);
  const event = eventOfReceipt(handoff, receipt, world.clock.now());
  if (event)
    appendNote(
      world,
      paths.adapterLog,
      `${created.handoff.adapter}: ${event.type}${'reason' in event ? `: ${event.reason}` : ''}`,
    );
  return event;
}
