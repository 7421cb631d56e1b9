import { join } from 'node:path';
import type { Amendment } from '../../machines/loop/amend.ts';
import type { LoopOutcome } from '../../machines/review/events.ts';
import { lastLoop, runningLoop } from '../../machines/review/history.ts';
import { recordedFacts } from '../../machines/review/next.ts';
import { whyNotNow, whyNotReach } from '../../machines/review/rules.ts';
import { LmasError } from '../errors.ts';
import { LOG_FILE } from '../log/event-log.ts';
import type { LoopContext } from '../loops/context.ts';
import type { ReviewCommand } from './command.ts';
import { changedLoop, findLoop, graphOf, outcomeOf } from './loop.ts';
import { publishReview } from './publish.ts';
import { loopCopyDir, type OpenReview } from './store.ts';
import { currentTree } from './tree.ts';

/** Brings a review up to date with its loop, whoever drove or changed that. */
export async function followLoop(review: OpenReview): Promise<void> {
  await collectLoop(review);
  if (takeUpAgain(review)) await collectLoop(review);
}

export async function endLoop(review: OpenReview, loop: string, outcome: LoopOutcome): Promise<void> {
  review.log.migrate();
  review.log.offer({ type: 'loop.ended', loop, tree: await currentTree(review), ...outcome });
  publishReview(review);
}

/** The go-ahead for an edited graph with that hash. The review's loop takes it up, and so keeps its finished nodes. */
export async function amendLoopOn(
  command: ReviewCommand,
  context: LoopContext,
  graph: string,
): Promise<{ amendment: Amendment; warnings: string[] }> {
  const [{ amendLoop }, { readInputs }] = await Promise.all([
    import('../loops/amend.ts'),
    import('../loops/inputs.ts'),
  ]);
  const { project, review, files } = command;
  const facts = await command.facts();
  command.throwIfRefused(facts, whyNotNow(review) ?? whyNotReach(review, facts, 'graph'));
  const { warnings, ...inputs } = readInputs(project, files.graph, project.root, context.log.state.opening.flags);
  requireGraph(command, graph);
  const amendment = await amendLoop(context, inputs);
  takeUpAgain(command.open(), facts.tree);
  return { amendment, warnings };
}

export function requireGraph({ ports, files }: ReviewCommand, hash: string | undefined): void {
  if (ports.files.hash(files.graph) === hash) return;
  throw new LmasError(`${files.graph} has changed since its go-ahead.`, 'Run the command again to read it.');
}

/** If the loop has ended, records each node's result and keeps a copy of the loop's log. */
async function collectLoop(review: OpenReview): Promise<void> {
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

/** It goes on from the last tree that the review saw, so that edits seen before then do not pass for the loop's. */
function takeUpAgain(review: OpenReview, tree?: string): boolean {
  const { log } = review;
  const isTakenUp = log.append((state) => {
    const [earlier, loop] = [lastLoop(state), state.snapshot.matches('resting') && changedLoop(log)];
    if (!earlier || !loop) return undefined;
    log.migrate();
    const { at: _, ...start } = earlier.start;
    return { ...start, graph: graphOf(loop), tree: tree ?? recordedFacts(state).tree };
  });
  if (isTakenUp) publishReview(review);
  return isTakenUp;
}
