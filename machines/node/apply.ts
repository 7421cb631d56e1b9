import type { Dated } from '../log-definition.ts';
import { NEW_ATTEMPT, NO_REPEATS, NO_SESSIONS, type NodeContext, UNCHECKED, UNEXAMINED, UNQUEUED } from './context.ts';
import {
  afterSleep,
  applyTurnEvent,
  NEW_CONVERSATION,
  type NextPrompt,
  NO_FAILURES,
  withoutSession,
  withPrompt,
  withTurn,
} from './conversation.ts';
import type { EventOf, LoopPaused, NodeEvent } from './events.ts';

/** Events of the loop that every node at work takes part in. */
export type Relayed =
  | LoopPaused
  | { type: 'loop.resumed' | 'loop.amended' | 'loop.moved' | 'driver.claimed' }
  | { type: 'driver.slept'; ms: number };

/** What an event that the machine has taken changes in its context. */
export function changeOf(context: NodeContext, event: Dated<NodeEvent | Relayed>): Partial<NodeContext> {
  const { conversation } = context;
  const say = (next: NextPrompt): Partial<NodeContext> => ({ conversation: withPrompt(conversation, next) });
  switch (event.type) {
    case 'attempt.started':
      return beginAttempt(context, event);
    case 'work.examined':
      return examined(context, event);
    case 'setup.started':
      return { setup: { run: event.run } };
    case 'setup.ended':
      return endSetup(context, event);
    case 'session.opened':
    case 'turn.started':
    case 'turn.held':
    case 'turn.continued':
    case 'turn.metered':
    case 'turn.stopping':
    case 'permission.answered':
    case 'permission.replied':
      return { conversation: applyTurnEvent(conversation, event) };
    case 'turn.ended':
    case 'turn.interrupted':
      return {
        conversation: applyTurnEvent(conversation, event),
        ...(conversation.session?.role === 'executor' && UNEXAMINED),
      };
    case 'result.refused':
      return {
        conversation: {
          ...withPrompt(conversation, { say: 'again', text: event.problem }),
          refusals: conversation.refusals + 1,
        },
      };
    case 'node.slept':
      return { sleeps: context.sleeps + 1, isQuiet: false };
    case 'node.quiet':
      return { isQuiet: true };
    case 'node.held':
      return { heldBy: event.operation };
    case 'node.woken':
      return { ...say({ say: 'wake', results: event.results }), ...UNEXAMINED, failedOn: undefined };
    case 'node.blocked':
      return { question: event.question };
    case 'node.answered':
      return { ...say({ say: 'answer', text: event.text }), ...afterHelp(context), failedOn: undefined };
    case 'node.stalled':
      return { stalls: context.stalls + 1 };
    case 'node.nudged':
      return say({ say: conversation.stopped === 'repeating' ? 'repeating' : 'nudge' });
    case 'work.submitted':
      return { executor: conversation, conversation: NEW_CONVERSATION, setup: dueSetup(context) };
    case 'files.found':
      return { hasFiles: true };
    case 'gate.started':
      return { [event.isSwapped ? 'swapped' : 'gate']: { run: event.run, isUnchanged: event.isUnchanged } };
    case 'gate.ended':
      return endGate(context, event);
    case 'gate.dropped':
      return { swapped: undefined, ...UNEXAMINED };
    case 'concerns.raised':
      return { ...backToExecutor(context, { say: 'concerns', concerns: event.concerns }), wasTold: true };
    case 'review.started':
      return { conversation: NEW_CONVERSATION };
    case 'review.restarted':
      return { conversation: NEW_CONVERSATION, newReviewers: context.newReviewers + 1 };
    case 'review.voided':
      return { ...UNCHECKED, ...UNEXAMINED, conversation: NEW_CONVERSATION, voids: context.voids + 1 };
    case 'landing.queued':
      return { conversation: NEW_CONVERSATION, isReviewed: true, queuedAt: context.queuedAt ?? event.at };
    case 'landing.merged':
      return { ...checkAgain(context), conflicts: event.conflicts, merges: context.merges + 1, failedOn: undefined };
    case 'landing.returned':
      return { ...backToExecutor(context, { say: 'merge', text: event.problem }), returns: context.returns + 1 };
    case 'attempt.failed':
      return { ...NO_SESSIONS, ...UNQUEUED };
    case 'node.escalated':
      return { isDiagnosed: true, ...UNEXAMINED };
    case 'node.failed':
      return { cause: event.cause };
    case 'node.skipped':
      return { skip: { why: event.why, reason: event.reason } };
    case 'loop.paused':
      return {
        since: { ...context.since, pause: true },
        hasShownLoss: context.hasShownLoss || event.cause === 'lost-work',
      };
    case 'loop.resumed':
      return {
        ...NO_REPEATS,
        ...UNEXAMINED,
        ...(context.setup?.failure && afterHelp(context)),
        conversation: { ...conversation, ...NO_FAILURES },
        setup: context.setup && { run: context.setup.run },
      };
    case 'loop.amended':
      return context.gate?.result?.lacks ? afterHelp(context) : {};
    case 'loop.moved':
      return { conversation: withoutSession(conversation), executor: withoutSession(context.executor) };
    case 'driver.claimed':
      return { ...UNEXAMINED, conversation: withTurn(conversation, { deadline: undefined, isOrphan: true }) };
    case 'driver.slept': {
      const [gate, swapped] = [context.gate, context.swapped].map((run) => run && { ...run, hasSlept: true });
      return { conversation: afterSleep(conversation, event.ms), gate, swapped };
    }
    case 'landing.started':
    case 'landing.deferred':
    case 'node.passed':
      return {};
  }
}

/** Whether files have changed, so that the gate must run again. A change during its run is its output, unless there was a pause. */
export function isOutdated({ since }: NodeContext, { moved }: EventOf<'work.examined'>): boolean {
  return moved !== undefined && (!since.gate || since.pause === true);
}

function beginAttempt(
  { tries }: NodeContext,
  { keeps, isIsolated = false }: EventOf<'attempt.started'>,
): Partial<NodeContext> {
  const setup = dueSetup({ isIsolated });
  // A first try finds a worktree from before only if the user has reopened the node.
  const since = tries === 0 ? { help: true } : {};
  return {
    ...NEW_ATTEMPT,
    tries: keeps ? tries : tries + 1,
    isIsolated,
    isReviewed: keeps === 'reviewed',
    setup,
    since,
  };
}

function examined(context: NodeContext, event: Dated<EventOf<'work.examined'>>): Partial<NodeContext> {
  const { gate, since, conversation } = context;
  const looked = { examinedAt: event.at, since: {} };
  if (event.work.hasServices) Object.assign(looked, { failedOn: undefined });
  if (isOutdated(context, event)) {
    const isReviewing = conversation.session !== undefined && conversation.session.role !== 'executor';
    return { ...looked, ...UNCHECKED, ...(isReviewing && { conversation: NEW_CONVERSATION }) };
  }
  if (!since.gate || event.work.hasServices) return looked;
  const isInDoubt = gate?.isUnchanged || gate?.result?.outcome === 'failed' || gate?.result?.outcome === 'timeout';
  return { ...looked, failedOn: isInDoubt ? { tree: event.work.last.tree, at: event.at } : undefined };
}

function endSetup({ since }: NodeContext, { result, isOwn }: EventOf<'setup.ended'>): Partial<NodeContext> {
  if (!result) return { setup: undefined };
  const setup = result.outcome === 'succeeded' ? undefined : { failure: result, isOwn };
  return { ...UNEXAMINED, setup, since: { ...since, setup: true } };
}

function endGate(context: NodeContext, result: EventOf<'gate.ended'>): Partial<NodeContext> {
  const key = context.swapped?.run === result.run ? 'swapped' : 'gate';
  const isLost = result.outcome === 'lost' || (result.outcome === 'timeout' && context[key]?.hasSlept === true);
  return {
    ...UNEXAMINED,
    [key]: isLost ? undefined : { ...context[key], result },
    since: { ...context.since, gate: true },
    lostGates: context.lostGates + Number(isLost),
  };
}

function checkAgain(context: NodeContext): Partial<NodeContext> {
  return { ...UNCHECKED, ...UNEXAMINED, setup: dueSetup(context) };
}

function afterHelp(context: NodeContext): Partial<NodeContext> {
  return { ...checkAgain(context), since: { ...context.since, help: true } };
}

function dueSetup({ isIsolated }: Pick<NodeContext, 'isIsolated'>): NodeContext['setup'] {
  return isIsolated ? {} : undefined;
}

function backToExecutor({ executor }: NodeContext, next: NextPrompt): Partial<NodeContext> {
  // A manifest may hold conflict markers, so setup waits for the next gate.
  return { ...UNCHECKED, ...UNQUEUED, setup: undefined, conversation: { ...withPrompt(executor, next), refusals: 0 } };
}
