import { modelName } from '../../machines/graph/models.ts';
import { concernsOf } from '../../machines/loop/concerns.ts';
import type { LoopEvent } from '../../machines/loop/events.ts';
import type { LoopState } from '../../machines/loop/state.ts';
import type { LoopView } from '../../machines/loop/view.ts';
import { countAttempts } from '../../machines/node/history.ts';
import { firstLine, oneLine } from '../../runtime/text.ts';
import { localTime } from '../../runtime/time.ts';
import { STATUS_ICONS, statusLabel } from './graph-status.ts';
import { inPlaceRemark, noteOf } from './loop.ts';

/** A line of live progress, for the events that a person who is watching cares about. */
export function progressLine(state: LoopState, event: LoopEvent, at: number): string | undefined {
  const news = newsOf(state, event);
  return (
    news &&
    `${localTime(at).slice(11, 19)}  ${firstLine('node' in event && event.node !== undefined ? `${event.node}: ${news}` : news)}`
  );
}

/** What every node at work is doing now, for a terminal's last line. */
export function activityLine({ nodes }: LoopView): string {
  const working = nodes.filter(({ status }) => status === 'WIP');
  return oneLine(working.map((node) => `${node.id}: ${noteOf(node)}`).join('  |  '));
}

function newsOf(state: LoopState, event: LoopEvent): string | undefined {
  switch (event.type) {
    case 'session.opened': {
      const attempt = `attempt ${countAttempts(state.nodes.get(event.node)?.attempts ?? [])}`;
      return `${event.role === 'executor' ? attempt : event.role.replace('_', ' ')} (${modelName({ ...event.model, agent: event.agent === 'opencode' ? undefined : event.agent })})`;
    }
    case 'turn.held':
    case 'turn.interrupted':
      return event.cause === 'outage' ? `waiting for the provider (${event.detail})` : undefined;
    case 'node.slept':
      return `sleeping on ${state.nodes.get(event.node)?.snapshot.context.conversation.jobs.join(', ') || 'its job'}`;
    case 'node.woken':
      return `woken (${event.results.map(({ outcome }) => outcome).join(', ')})`;
    case 'turn.stopping':
      if (event.cause === 'repeating') return 'the turn kept repeating a call that fails';
      return event.cause === 'deadline' ? 'the turn ran out of time' : undefined;
    case 'gate.started':
      return `checking${event.isSwapped ? ' again, with the checks as they were' : ''}: ${state.nodes.get(event.node)?.spec.gate.command}`;
    case 'setup.started':
      return `setting up its worktree: ${state.opening.graph.policy.setup}`;
    case 'node.quiet':
      return 'its job has written nothing for a long time. If it is a server, cancel it';
    case 'node.held':
      return (
        event.operation && `waiting for you to finish or abort your git ${event.operation}. It then goes on by itself`
      );
    case 'concerns.raised':
      return `asked about ${event.concerns.map(({ kind }) => kind).join(', ')}`;
    case 'review.restarted':
      return 'the reviewer gave no usable result, so another is asked';
    case 'landing.merged':
      return event.conflicts.length > 0 ? 'the merge with the project has conflicts' : 'merged with the project';
    case 'landing.returned':
      return `back to its executor: ${event.problem}`;
    case 'loop.prepared':
      return event.whyInPlace && inPlaceRemark(event.whyInPlace);
    case 'loop.tidied':
      return (
        event.commit &&
        ('commit' in event.commit
          ? `committed as ${event.commit.commit.slice(0, 10)}`
          : `not committed: ${event.commit.skipped}`)
      );
    case 'final.planned':
      return event.runs.length > 0 ? 'checking the gates on the final tree' : undefined;
    case 'review.voided':
      return 'files changed during the review, so it is void';
    case 'attempt.failed':
      return `rejected: ${event.reason}`;
    case 'node.passed': {
      const node = state.nodes.get(event.node);
      return statusLabel({ status: 'DONE', concerns: node ? concernsOf(state, node).open : [] });
    }
    case 'node.failed':
      return `${STATUS_ICONS.FAIL} FAIL`;
    case 'node.skipped':
      return event.why === 'marked' ? undefined : `${STATUS_ICONS.SKIP} SKIP: ${event.reason}`;
    case 'loop.skipped':
      return `${STATUS_ICONS.SKIP} SKIP: the user skipped it`;
    case 'loop.retried':
      return 'reopened by the user';
    default:
      return undefined;
  }
}
