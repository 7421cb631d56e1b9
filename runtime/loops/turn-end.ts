import type { LoopEvent } from '../../machines/loop/events.ts';
import type { NodeState } from '../../machines/loop/state.ts';
import type { Turn } from '../../machines/node/conversation.ts';
import type { Interruption } from '../../machines/node/events.ts';
import { NO_USAGE, sessionIn } from '../../machines/node/history.ts';
import { readResult, type TurnResult } from '../../machines/node/results.ts';
import { roleOf } from '../../machines/node/view.ts';
import { withoutLogs } from '../../machines/node/work.ts';
import type { TurnRef, TurnState } from '../ports/agent.ts';
import { clip, oneLine } from '../text.ts';
import { workspaceOf } from './context.ts';
import type { DrivenLoop } from './driver.ts';
import { openJobs } from './jobs.ts';
import { examplesFor } from './prompts.ts';

const LONGEST_DETAIL = 500;
const MOST_VOID_PATHS = 10;

/** The event for a turn that has ended, or was stopped when it was last `seen`. */
export async function endOfTurn(
  driven: DrivenLoop,
  node: NodeState,
  seen: TurnState,
  turn: Turn & TurnRef,
): Promise<LoopEvent> {
  const { project, agents, activity } = driven;
  const { session } = turn;
  activity.delete(session.id);
  // A job stays open until its wake is sent, so one whose wake is still to be sent must not put the node back to sleep.
  const known = new Set(node.attempts.at(-1)?.jobs.map(({ run }) => run));
  const jobs = openJobs(project, session.id).flatMap(({ id }) => (known.has(id) ? [] : id));
  const recorded = sessionIn(node.attempts, node.snapshot.context.conversation)?.usage ?? NO_USAGE;
  const usage = await agents(session.agent)
    .usage(session)
    .catch((error: unknown) => (turn.stopping ? recorded : Promise.reject(error)));
  const facts = { node: node.spec.id, usage, jobs };

  if (seen.is === 'answered') return { type: 'turn.ended', ...facts, result: await resultOf(driven, node, seen) };
  const interruption = interruptionOf(seen, turn);
  if (!interruption) return { type: 'turn.ended', ...facts, result: { kind: 'late' } };
  const wasSent = seen.is === 'failed' ? !seen.isUnsent : seen.is !== 'unsent';
  return { type: 'turn.interrupted', ...facts, ...interruption, wasSent };
}

export function brief(message: string): string {
  return clip(oneLine(message), LONGEST_DETAIL);
}

async function resultOf(
  driven: DrivenLoop,
  node: NodeState,
  { texts, isCutOff }: Extract<TurnState, { is: 'answered' }>,
): Promise<TurnResult> {
  const role = roleOf(node.snapshot);
  const before = node.snapshot.context.conversation.session?.tree;
  const workspace = workspaceOf(driven, node);
  const changes = before === undefined ? [] : withoutLogs(await workspace.changes(before, await workspace.snapshot()));
  if (changes.length > 0) return { kind: 'void', paths: changes.slice(0, MOST_VOID_PATHS).map(({ path }) => path) };
  return readResult(role, texts, node.spec.gate.checklist, { prompt: examplesFor(driven.log.state, role), isCutOff });
}

/** Undefined if the agent itself is to blame for a turn that was stopped. */
function interruptionOf(seen: TurnState, turn: Turn): Interruption | undefined {
  const { stopping, isOrphan, wasRetried } = turn;
  if (seen.is === 'failed') {
    // An overload that is reported inside a stream has no status. That the host retried it says what it is.
    const cause = seen.cause === 'error' && wasRetried ? 'outage' : seen.cause;
    return { cause, detail: brief(seen.message), retryAt: seen.retryAt };
  }
  if (stopping === 'pause') return { cause: 'pause' };
  if (stopping === 'empty') return { cause: 'outage', detail: 'its answers are empty' };
  if (stopping === 'silent') return { cause: 'outage', detail: 'it does not answer' };
  if (stopping && ['working', 'aborted', 'cut'].includes(seen.is)) return undefined;
  return { cause: seen.is === 'aborted' && !isOrphan ? 'user' : 'restart' };
}
