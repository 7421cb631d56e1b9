import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { loopDefinition } from '../../machines/loop/log.ts';
import type { LoopState } from '../../machines/loop/state.ts';
import { statusOf } from '../../machines/node/view.ts';
import type { LoopOutcome } from '../../machines/review/events.ts';
import { runningLoop } from '../../machines/review/history.ts';
import { LOG_FILE } from '../log/event-log.ts';
import { LogStore } from '../log/store.ts';
import { archiveDir, type LoopLog, loopStore } from '../loops/store.ts';
import { publishReview } from './publish.ts';
import { loopCopyDir, projectOf, type ReviewLog } from './store.ts';
import { currentTree } from './tree.ts';

// Reviews and loops know nothing of each other. They meet here.

/** The loop with that id, archived or not. Undefined if it never started. */
export function findLoop(review: ReviewLog, id: string): LoopLog | undefined {
  const project = projectOf(review);
  const stores = [loopStore(project), new LogStore(project.world, loopDefinition, archiveDir(project))];
  return stores.map((store) => store.open(id)).find((log) => log.isReadable);
}

/** If the review's loop has ended, whoever drove it, records each node's result and keeps a copy of the loop's log. */
export async function collectLoop(review: ReviewLog): Promise<void> {
  const id = runningLoop(review.state)?.start.loop;
  const loop = id === undefined ? undefined : findLoop(review, id);
  const outcome = loop && outcomeOf(loop);
  if (!loop || !outcome) return;
  const copy = loopCopyDir(review, loop.id);
  mkdirSync(copy, { recursive: true, mode: 0o700 });
  copyFileSync(loop.file, join(copy, LOG_FILE));
  await endLoop(review, loop.id, outcome);
}

export async function endLoop(review: ReviewLog, loop: string, outcome: LoopOutcome): Promise<void> {
  review.offer({ type: 'loop.ended', loop, tree: await currentTree(review), ...outcome });
  publishReview(review);
}

/** Undefined while the loop can go on. */
export function outcomeOf({ state, readOnly }: LoopLog): LoopOutcome | undefined {
  const { value } = state.loop;
  const hasEnded = value !== 'running' && value !== 'paused' && value !== 'unverified';
  return hasEnded || readOnly ? { status: hasEnded ? value : 'cancelled', nodes: nodesOf(state) } : undefined;
}

function nodesOf({ nodes }: LoopState): LoopOutcome['nodes'] {
  return [...nodes.values()].map(({ spec: { id, gate }, snapshot, attempts }) => ({
    id,
    status: statusOf(snapshot),
    attempts: attempts.length,
    gate: gate.command ? { command: gate.command, exitCode: attempts.at(-1)?.gates.at(-1)?.exitCode } : undefined,
  }));
}
