import { join } from 'node:path';
import { loopDefinition } from '../../machines/loop/log.ts';
import type { LoopState } from '../../machines/loop/state.ts';
import { statusOf } from '../../machines/node/view.ts';
import { LoopOutcome } from '../../machines/review/events.ts';
import { runningLoop } from '../../machines/review/history.ts';
import { LOG_FILE } from '../log/event-log.ts';
import { LogStore } from '../log/store.ts';
import { archiveDir, type LoopLog, loopStore } from '../loops/store.ts';
import { publishReview } from './publish.ts';
import { loopCopyDir, type OpenReview, projectOf, type ReviewLog } from './store.ts';
import { currentTree } from './tree.ts';

// The only file of a review that knows of loops. A loop knows nothing of its review.

/** The loop with that id, archived or not. Undefined if it never started. One of a newer lmas may be unreadable. */
export function findLoop(review: ReviewLog, id: string): LoopLog | undefined {
  const project = projectOf(review);
  const stores = [loopStore(project), new LogStore(project.world, loopDefinition, archiveDir(project))];
  return stores.map((store) => store.open(id)).find((log) => log.isReadable || log.readOnly?.kind === 'newer');
}

/** If the review's loop has ended, whoever drove it, records each node's result and keeps a copy of the loop's log. */
export async function collectLoop(review: OpenReview): Promise<void> {
  const { log } = review;
  const id = runningLoop(log.state)?.start.loop;
  const loop = id === undefined ? undefined : findLoop(log, id);
  const outcome = loop && outcomeOf(log, loop);
  if (!loop || !outcome) return;
  const { store } = log.world;
  const copy = loopCopyDir(log, loop.id);
  store.makeFolder(copy);
  store.write(join(copy, LOG_FILE), store.read(loop.file)?.toString() ?? '', { durable: true });
  await endLoop(review, loop.id, outcome);
}

export async function endLoop(review: OpenReview, loop: string, outcome: LoopOutcome): Promise<void> {
  review.log.migrate();
  review.log.offer({ type: 'loop.ended', loop, tree: await currentTree(review), ...outcome });
  publishReview(review);
}

/** Undefined while the loop can go on: also if it is unverified, or is for a newer lmas or another machine to drive. */
export function outcomeOf(review: ReviewLog, loop: LoopLog): LoopOutcome | undefined {
  if (loop.readOnly?.kind === 'newer') return undefined;
  const isGivenUp = loop.readOnly?.kind === 'damaged' || !loopStore(projectOf(review)).open(loop.id).exists;
  const status =
    LoopOutcome.shape.status.safeParse(loop.state.loop.value).data ?? (isGivenUp ? 'cancelled' : undefined);
  return status && { status, builders: buildersOf(loop.state), nodes: nodesOf(loop.state) };
}

function buildersOf({ nodes }: LoopState): LoopOutcome['builders'] {
  const sessions = [...nodes.values()].flatMap(({ attempts }) => attempts).flatMap(({ sessions }) => sessions);
  return [...new Set(sessions.filter(({ role }) => role === 'executor').map(({ agent }) => agent))];
}

function nodesOf({ nodes }: LoopState): LoopOutcome['nodes'] {
  return [...nodes.values()].map(({ spec: { id, gate }, snapshot, attempts }) => ({
    id,
    status: statusOf(snapshot),
    attempts: attempts.length,
    gate: gate.command ? { command: gate.command, exitCode: attempts.at(-1)?.gates.at(-1)?.exitCode } : undefined,
  }));
}
