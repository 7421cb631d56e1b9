import { setTimeout as sleep } from 'node:timers/promises';
import type { HandoffEvent } from '../../machines/handoff/events.ts';
import { eventOfReceipt, owedWake, type Receipt, type WakeAction } from '../../machines/handoff/owed.ts';
import type { Effect } from '../../machines/log-definition.ts';
import type { RunState } from '../../machines/run/log.ts';
import { explain } from '../errors.ts';
import type { Wake, WakeSender } from '../ports/wake.ts';
import { appendNote, readText } from '../system/files.ts';
import { isAlive } from '../system/process/liveness.ts';
import { runPaths } from './paths.ts';
import { wakePrompt, wakeSummary } from './prompts.ts';
import type { RunLog } from './store.ts';

/** A host has one thread, and would answer our questions about the wake before it sent the wake to its model. */
const HEAD_START_MS = 200;

export function owedDelivery({ created, handoff }: RunState, sender: WakeSender): Effect<HandoffEvent, WakeAction>[] {
  if (handoff?.status !== 'active' || handoff.value === 'waiting') return [];
  if (!created.handoff || !sender.wakerFor(created.handoff)) return [];
  const { home } = created.handoff;
  const claim = sender.liveness.announce();
  const mayDeliver = home === claim || (sender.adoptsOrphans && !isAlive(home));
  return owedWake(handoff, { claim, mayDeliver, isClaimHeld: isAlive(handoff.context.claims.at(-1)) }, Date.now());
}

/** Whether the wake is ready and no living process has it in hand. A stranded one waits for a host instead. */
export function isWakeUnattended({ created, handoff }: RunState): boolean {
  const isUnclaimed =
    handoff?.value === 'due' || (handoff?.value === 'sending' && !isAlive(handoff.context.claims.at(-1)));
  return isUnclaimed && !isAlive(created.handoff?.home);
}

export async function performDelivery(
  log: RunLog,
  sender: WakeSender,
  action: WakeAction,
): Promise<HandoffEvent | undefined> {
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
    suspended: handoff.context.suspended,
    secret: readText(paths.wakeSecret),
  };
  const asking = action.do === 'confirm' && waker.check ? waker.check(wake) : waker.send(wake);
  const receipt = await asking.catch((error: unknown): Receipt => ({ is: 'undelivered', reason: explain(error) }));
  if (action.do === 'wake' && receipt.is === 'stored') await sleep(HEAD_START_MS);
  const event = eventOfReceipt(handoff, receipt, Date.now());
  if (event)
    appendNote(
      paths.adapterLog,
      `${created.handoff.adapter}: ${event.type}${'reason' in event ? `: ${event.reason}` : ''}`,
    );
  return event;
}
