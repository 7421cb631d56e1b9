import type { LoopState } from '../../machines/loop/state.ts';
import type { RoleSession } from '../../machines/node/history.ts';
import { statusOf } from '../../machines/node/view.ts';
import { LoopOutcome } from '../../machines/review/events.ts';
import { lastLoop } from '../../machines/review/history.ts';
import { sha256 } from '../hash.ts';
import { graphPath, isGraphChanged, type LoopLog, loopStore, loopStores } from '../loops/store.ts';
import { projectOf, type ReviewLog } from './store.ts';

// What a review reads of its loop. A loop knows nothing of its review.

/** The loop with that id, archived or not. Undefined if it never started. One of a newer lmas may be unreadable. */
export function findLoop(review: ReviewLog, id: string): LoopLog | undefined {
  return loopStores(projectOf(review))
    .map((store) => store.open(id))
    .find((log) => log.isReadable || log.readOnly?.kind === 'newer');
}

/** The review's loop, if the user has amended it, or retried, skipped or undone a node, since the review saw it end. */
export function changedLoop(review: ReviewLog): LoopLog | undefined {
  const { start, result } = lastLoop(review.state) ?? {};
  const loop = result && findLoop(review, result.loop);
  if (!loop || loop.readOnly?.kind === 'damaged' || loop.readOnly?.kind === 'newer') return undefined;
  const now = outcomeOf(review, loop);
  const isSame = now?.status === result.status && JSON.stringify(now.nodes) === JSON.stringify(result.nodes);
  return isSame && graphOf(loop) === start?.graph ? undefined : loop;
}

/** The hash of the graph that the loop runs. A review's hash, unlike a loop's, covers a byte order mark. */
export function graphOf(loop: LoopLog): string {
  const bytes = isGraphChanged(loop) ? undefined : loop.world.store.read(graphPath(loop));
  return bytes ? sha256(bytes) : loop.state.opening.file.sha256;
}

/** The review's loop, if its file has been edited and it can take that up. */
export function loopToAmend(review: ReviewLog): LoopLog | undefined {
  const id = lastLoop(review.state)?.start.loop;
  const loop = id === undefined ? undefined : findLoop(review, id);
  return loop && !loop.readOnly && loop.state.loop.value !== 'cancelled' && isGraphChanged(loop) ? loop : undefined;
}

/** Undefined while the loop can go on: also if it is unverified, or is for a newer lmas or another machine to drive. */
export function outcomeOf(review: ReviewLog, loop: LoopLog): LoopOutcome | undefined {
  if (loop.readOnly?.kind === 'newer') return undefined;
  const isGivenUp = loop.readOnly?.kind === 'damaged' || !loopStore(projectOf(review)).open(loop.id).exists;
  const status =
    LoopOutcome.shape.status.safeParse(loop.state.loop.value).data ?? (isGivenUp ? 'cancelled' : undefined);
  return status && { status, builders: buildersOf(loop.state), nodes: nodesOf(loop.state) };
}

export function executorsOf(sessions: RoleSession[]): LoopOutcome['builders'] {
  return [...new Set(sessions.filter(({ role }) => role === 'executor').map(({ agent }) => agent))];
}

function buildersOf({ nodes, removed }: LoopState): LoopOutcome['builders'] {
  return executorsOf(
    [...nodes.values(), ...removed].flatMap(({ attempts }) => attempts).flatMap(({ sessions }) => sessions),
  );
}

function nodesOf({ nodes }: LoopState): LoopOutcome['nodes'] {
  return [...nodes.values()].map(({ spec: { id, gate }, snapshot, attempts }) => ({
    id,
    status: statusOf(snapshot),
    attempts: attempts.length,
    gate: gate.command ? { command: gate.command, exitCode: attempts.at(-1)?.gates.at(-1)?.exitCode } : undefined,
  }));
}
