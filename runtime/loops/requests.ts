import { concernsOf, doubtedNodes } from '../../machines/loop/concerns.ts';
import type { LoopEvent } from '../../machines/loop/events.ts';
import { bookkeeping } from '../../machines/loop/owed.ts';
import { isOpen, type LoopState, nodeOf } from '../../machines/loop/state.ts';
import { summarizeLoop } from '../../machines/loop/view.ts';
import type { Concern } from '../../machines/node/concerns/concern.ts';
import { LmasError } from '../errors.ts';
import { followUntil } from '../log/follow.ts';
import { FORMAT } from '../log/records.ts';
import type { LoopContext } from './context.ts';
import { type LoopLog, loopStore, openLoops, unfinishedLoop } from './store.ts';
import { stopRuns } from './tidy.ts';

// Any process may ask something of a loop, by appending to its log. The driver, if there is one, does the rest.

export const STOP_MS = 30_000;
const LISTED_NODES = 10;

/** Call it before a request that format 1 has no record for. */
export function requireFormat(log: LoopLog): void {
  if (log.format < FORMAT && isOpen(log.state) && log.world.jobs.isAlive(log.state.driver)) {
    throw new LmasError(
      'An older lmas drives the loop, and cannot do that.',
      'Restart OpenCode, or the `lmas loop run` that drives it.',
    );
  }
  log.migrate();
}

export function requireHost({ state }: LoopLog, host: string): void {
  if (state.opening.host === host) return;
  throw new LmasError(
    `The loop's sessions are in ${state.opening.host}, and this is ${host}.`,
    'Go on with it there, or end it by `lmas loop cancel` or /cancel-loop.',
  );
}

/** Returns once the turns that were running have been stopped. */
export async function pauseLoop(log: LoopLog, reason = 'the user asked'): Promise<void> {
  requireOpen(log);
  log.offer({ type: 'loop.paused', cause: 'user', reason });
  await awaitQuiet(log);
}

export async function resumeLoop(context: LoopContext): Promise<void> {
  requireOpen(context.log);
  await resumeIfOpen(context);
}

/** For a loop whose driver is dead, this also records that the user lets it go on, on the branch that is there now. */
export async function resumeIfOpen(context: LoopContext): Promise<void> {
  const { log } = context;
  const branch = await context.branch();
  // The user may have changed ignored files in the pause.
  if (log.state.start && log.state.loop.value === 'paused') await context.workspaces.project.keepIgnored();
  log.append((state) => {
    const isHalted = state.loop.value === 'paused' || (isOpen(state) && !log.world.jobs.isAlive(state.driver));
    return isHalted ? { type: 'loop.resumed', branch } : undefined;
  });
}

export async function cancelLoop(context: LoopContext, reason = 'the user asked'): Promise<void> {
  requireOpen(context.log);
  context.log.offer({ type: 'loop.cancelled', reason });
  await awaitQuiet(context.log);
  await settleUndriven(context);
}

/** Keeps a loop that has no driver for the process that has the token `holder`. */
export function reserveLoop(log: LoopLog, holder: string): void {
  log.append((state) =>
    log.world.jobs.isAlive(state.driver) || state.holder === holder ? undefined : { type: 'driver.reserved', holder },
  );
}

/** Lets the loop of a project that was moved go on. `session` is its new parent, if it had one. */
export function recordMove(log: LoopLog, session?: string): void {
  requireFormat(log);
  log.offer({ type: 'loop.moved', to: log.state.opening.root, session });
}

/** Returns the dependants that had been started or finished, and are now open again. */
export async function retryNode(context: LoopContext, typed: string, hint?: string): Promise<string[]> {
  const { log } = context;
  let reopened: string[] = [];
  if (hint) requireFormat(log);
  await reopenBy(context, (state) => {
    const { frontier, topology } = state;
    const node = findNode(state, typed);
    const blocker = frontier.blocker(node)?.from;
    if (blocker !== undefined)
      throw new LmasError(
        `${node} needs ${blocker}, which is ${frontier.status(blocker)}.`,
        `Retry ${blocker} instead.`,
      );
    reopened = topology.dependants([node]).filter((id) => frontier.status(id) !== 'NEW');
    return { type: 'loop.retried', node, hint: hint || undefined };
  });
  return reopened;
}

export async function skipNode(context: LoopContext, typed: string): Promise<void> {
  await reopenBy(context, (state) => {
    const node = findNode(state, typed);
    if (state.frontier.status(node) !== 'DONE') return { type: 'loop.skipped', node };
    throw new LmasError(`${node} is already DONE.`, 'Name a node that is not.');
  });
}

/** Returns the concerns that were accepted. */
export function acceptNode(log: LoopLog, typed: string): Concern[] {
  let accepted: Concern[] = [];
  log.append((state) => {
    const node = findNode(state, typed);
    accepted = concernsOf(state, nodeOf(state, node)).open;
    if (accepted.length === 0)
      throw new LmasError(`${node} has no concern to accept.`, 'See `lmas loop status` or /loop-status.');
    if (state.frontier.status(node) === 'WIP')
      throw new LmasError(`${node} is still at work.`, 'Accept its concerns once it has ended.');
    return { type: 'loop.accepted', node, isLast: doubtedNodes(state).length === 1 };
  });
  return accepted;
}

/** Answers the question of the node `typed`, which may be left out if only one node asks. */
export function answerLoop(log: LoopLog, answer: string, typed?: string): void {
  const text = answer.trim();
  if (text === '') throw new LmasError('The answer is empty.', 'Put it after the command.');
  const wanted = typed === undefined ? undefined : findNode(log.state, typed);
  log.append((state) => {
    const [question, ...others] = summarizeLoop(state, true).questions.filter(({ node }) => (wanted ?? node) === node);
    if (!question)
      throw new LmasError(
        `${wanted === undefined ? 'No node is' : `${wanted} is not`} waiting for an answer.`,
        'See `lmas loop status` or /loop-status.',
      );
    if (others.length > 0) {
      const ids = [question, ...others].map(({ node }) => node).join(', ');
      throw new LmasError(`Several nodes are waiting for an answer: ${ids}.`, 'Name one with --node NODE.');
    }
    return { type: question.kind === 'blocked' ? 'node.answered' : 'permission.answered', node: question.node, text };
  });
}

/** Gives a living driver the time to stop what has to stop, and to tell the user. */
export async function awaitQuiet(log: LoopLog): Promise<void> {
  const { clock } = log.world;
  const deadline = clock.now() + STOP_MS;
  await followUntil(log.world, [log.file], () => (awaitsDriver(log) && clock.now() <= deadline ? undefined : true));
}

export function awaitsDriver(log: LoopLog): boolean {
  const { driver, cleanups, notice } = log.refresh().state;
  return (cleanups.length > 0 || notice !== undefined) && log.world.jobs.isAlive(driver) && !log.readOnly;
}

/** With no driver alive: stops the runs of dropped work, and puts back the checks that a gate had swapped. */
export async function settleUndriven(context: LoopContext): Promise<void> {
  const { log } = context;
  const isUndriven = ({ driver, holder }: LoopState): boolean =>
    ![driver, holder].some((token) => log.world.jobs.isAlive(token));
  const dropSwap = (state: LoopState): LoopEvent | undefined => {
    if (!isUndriven(state)) return undefined;
    if (typeof state.final === 'object' && state.final.runs[0]?.changers.length) return { type: 'final.dropped' };
    const node = [...state.active].find(({ snapshot: { context } }) => context.swapped && !context.swapped.result);
    return node && { type: 'gate.dropped', node: node.spec.id };
  };
  while (log.append(dropSwap));
  if (!log.world.jobs.isAlive(log.state.driver))
    for (const cleanup of [...log.state.cleanups]) await stopRuns(context, cleanup);
}

/** Appends what `decide` makes of a loop that may have ended, and sees to what follows from it. */
export async function reopenBy(context: LoopContext, decide: (state: LoopState) => LoopEvent): Promise<void> {
  if (context.log.state.loop.value === 'cancelled') throw hasEnded(context.log.state);
  const [other] = openLoops(context.project, { except: context.log.id });
  if (other) throw unfinishedLoop(other);
  await overrule(context, () => context.log.append(decide));
}

/** Does `act`, which may reopen a loop that had ended, and waits until the work that it drops has stopped. */
export async function overrule(context: LoopContext, act: () => unknown): Promise<void> {
  const { project, log } = context;
  // Before, in case we die after the append; and after, in case a driver has taken the mark off meanwhile.
  loopStore(project).markUnfinished(log.id);
  await act();
  loopStore(project).markUnfinished(log.id);
  while (log.append(bookkeeping));
  await awaitQuiet(log);
  await settleUndriven(context);
}

export function findNode({ topology }: LoopState, typed: string): string {
  const id = typed.trim().normalize();
  if (topology.has(id)) return id;
  const ids = topology.nodes.slice(0, LISTED_NODES).map((node) => node.id);
  throw new LmasError(
    id === '' ? 'No node was named.' : `The loop has no node "${id}".`,
    `Name one of ${ids.join(', ')}${topology.nodes.length > LISTED_NODES ? ', …' : '.'}`,
  );
}

function requireOpen({ state }: LoopLog): void {
  if (!isOpen(state)) throw hasEnded(state);
}

function hasEnded({ loop }: LoopState): LmasError {
  return new LmasError(`The loop has ended as ${loop.value}.`, 'See `lmas loop status` or /loop-status.');
}
