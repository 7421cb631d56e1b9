import { setTimeout as sleep } from 'node:timers/promises';
import type { Effect } from '../../machines/chart.ts';
import type { HandoffEvent } from '../../machines/handoff/events.ts';
import { eventOfReceipt, owedWake, type Receipt, type WakeAction } from '../../machines/handoff/owed.ts';
import type { RunState } from '../../machines/run/chart.ts';
import { explain } from '../errors.ts';
import { appendNote, readText } from '../files.ts';
import type { Courier, Wake } from '../host.ts';
import { isPresent } from '../process/presence.ts';
import { runPaths } from './paths.ts';
import { wakePrompt, wakeSummary } from './prompts.ts';
import type { RunLog } from './shelf.ts';

/** A host has one thread, and would answer our questions about the wake before it sent the wake to its model. */
const HEAD_START_MS = 200;

export function owedDelivery({ created, handoff }: RunState, courier: Courier): Effect<HandoffEvent, WakeAction>[] {
  if (handoff?.status !== 'active' || handoff.value === 'waiting') return [];
  if (!created.handoff || !courier.wakerFor(created.handoff)) return [];
  const { home } = created.handoff;
  const claim = courier.presence.announce();
  const mayDeliver = home === claim || (courier.picksUp && !isPresent(home));
  return owedWake(handoff, { claim, mayDeliver, isClaimHeld: isPresent(handoff.context.claims.at(-1)) }, Date.now());
}

/** Whether the wake is ready and no living process has it in hand. A stranded one waits for a host instead. */
export function isWakeUnattended({ created, handoff }: RunState): boolean {
  const isUnclaimed =
    handoff?.value === 'due' || (handoff?.value === 'sending' && !isPresent(handoff.context.claims.at(-1)));
  return isUnclaimed && !isPresent(created.handoff?.home);
}

export async function performDelivery(
  log: RunLog,
  courier: Courier,
  action: WakeAction,
): Promise<HandoffEvent | undefined> {
  const { created, handoff } = log.state;
  const waker = created.handoff && courier.wakerFor(created.handoff);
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
