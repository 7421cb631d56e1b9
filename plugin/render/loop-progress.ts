import { modelName } from '../../machines/graph/models.ts';
import type { LoopEvent } from '../../machines/loop/events.ts';
import { type LoopState, nodeOf } from '../../machines/loop/state.ts';
import { firstLine } from '../../runtime/text.ts';
import { localTime } from '../../runtime/time.ts';
import { STATUS_ICONS } from './graph-status.ts';

/** A line of live progress, for the events that a person who is watching cares about. */
export function progressLine(state: LoopState, event: LoopEvent, at: number): string | undefined {
  const news = newsOf(state, event);
  return news && `${localTime(at).slice(11, 19)}  ${firstLine('node' in event ? `${event.node}: ${news}` : news)}`;
}

function newsOf(state: LoopState, event: LoopEvent): string | undefined {
  switch (event.type) {
    case 'session.opened': {
      const attempt = `attempt ${nodeOf(state, event.node).attempts.length}`;
      return `${event.role === 'executor' ? attempt : event.role.replace('_', ' ')} (${modelName(event.model)})`;
    }
    case 'turn.held':
    case 'turn.interrupted':
      return event.cause === 'outage' ? `waiting for the provider (${event.detail})` : undefined;
    case 'node.slept':
      return `sleeping on ${nodeOf(state, event.node).snapshot.context.conversation.jobs.join(', ')}`;
    case 'node.woken':
      return `woken (${event.results.map(({ outcome }) => outcome).join(', ')})`;
    case 'node.stalled':
      return 'the turn ran out of time';
    case 'gate.started':
      return `checking: ${nodeOf(state, event.node).spec.gate.command}`;
    case 'review.voided':
      return 'files changed during the review, so it is void';
    case 'attempt.failed':
      return `rejected: ${event.reason}`;
    case 'node.passed':
      return `${STATUS_ICONS.DONE} DONE`;
    case 'node.failed':
      return `${STATUS_ICONS.FAIL} FAIL`;
    case 'node.skipped':
      return `${STATUS_ICONS.SKIP} SKIP: ${event.reason}`;
    case 'loop.skipped':
      return `${STATUS_ICONS.SKIP} SKIP: the user skipped it`;
    case 'loop.retried':
      return 'reopened by the user';
    default:
      return undefined;
  }
}
