import type { LoopEvent } from '../../machines/loop/events.ts';
import { bookkeeping } from '../../machines/loop/owed.ts';
import { isOpen, type LoopState } from '../../machines/loop/state.ts';
import { questionOf } from '../../machines/node/view.ts';
import { LmasError } from '../errors.ts';
import { currentBranch } from '../git/repository.ts';
import { followUntil } from '../log/follow.ts';
import type { Project } from '../ports/project.ts';
import { isAlive } from '../system/process/liveness.ts';
import { releaseRuns } from './jobs.ts';
import { type LoopLog, latestLoop, loopStore, requireWritable } from './store.ts';

// Any process may ask something of a loop, by appending to its log. The driver, if there is one, does the rest.

const STOP_MS = 30_000;
const LISTED_NODES = 10;

export function requireLoop(project: Project): LoopLog {
  const log = latestLoop(project);
  if (!log)
    throw new LmasError(`There is no loop in ${project.root}.`, 'Start one by `lmas loop run` or /todolist-loop.');
  return requireWritable(project, log);
}

/** Returns once the turn that was running has been stopped. */
export async function pauseLoop(log: LoopLog): Promise<void> {
  requireOpen(log);
  log.offer({ type: 'loop.paused', cause: 'user', reason: 'the user asked' });
  await awaitQuiet(log);
}

export async function resumeLoop(log: LoopLog): Promise<void> {
  requireOpen(log);
  await resumeIfOpen(log);
}

/** For a loop whose driver is dead, this is also the user's word that it may go on, on the branch that is there now. */
export async function resumeIfOpen(log: LoopLog): Promise<void> {
  const branch = await currentBranch(log.state.opening.root);
  log.append((state) => {
    const isHalted = state.loop.value === 'paused' || (isOpen(state) && !isAlive(state.driver));
    return isHalted ? { type: 'loop.resumed', branch } : undefined;
  });
}

export async function cancelLoop(project: Project, log: LoopLog, reason = 'the user asked'): Promise<void> {
  requireOpen(log);
  log.offer({ type: 'loop.cancelled', reason });
  await settleRequest(project, log);
}

export function requireHost({ state }: LoopLog, host: string): void {
  if (state.opening.host === host) return;
  throw new LmasError(
    `The loop's sessions are in ${state.opening.host}, and this is ${host}.`,
    'Go on with it there, or end it by `lmas loop cancel` or /cancel-loop.',
  );
}

/** Keeps a loop that has no driver for the host that `holder` stands for. */
export function reserveLoop(log: LoopLog, holder: string): void {
  log.append((state) =>
    isAlive(state.driver) || state.holder === holder ? undefined : { type: 'driver.reserved', holder },
  );
}

/** Returns the dependants that had been started or finished, and are now open again. */
export async function retryNode(project: Project, log: LoopLog, typed: string): Promise<string[]> {
  const node = findNode(log.state, typed);
  let reopened: string[] = [];
  await overrule(project, log, ({ frontier, topology }) => {
    const blocker = frontier.blocker(node)?.from;
    if (blocker !== undefined) {
      throw new LmasError(
        `${node} needs ${blocker}, which is ${frontier.status(blocker)}.`,
        `Retry ${blocker} instead.`,
      );
    }
    reopened = topology.dependants(node).filter((id) => frontier.status(id) !== 'NEW');
    return { type: 'loop.retried', node };
  });
  return reopened;
}

export async function skipNode(project: Project, log: LoopLog, typed: string): Promise<void> {
  const node = findNode(log.state, typed);
  await overrule(project, log, ({ frontier }) => {
    if (frontier.status(node) !== 'DONE') return { type: 'loop.skipped', node };
    throw new LmasError(`${node} is already DONE.`, 'Name a node that is not.');
  });
}

export function answerLoop(log: LoopLog, typed: string): void {
  const text = typed.trim();
  if (text === '') throw new LmasError('The answer is empty.', 'Put it after the command.');
  log.append(({ active }) => {
    const question = active && questionOf(active.snapshot);
    if (!question) throw new LmasError('No node is waiting for an answer.', 'See `lmas loop status` or /loop-status.');
    return { type: question.kind === 'blocked' ? 'node.answered' : 'permission.answered', node: active.spec.id, text };
  });
}

/** Gives a living driver the time to stop what has to stop, and to tell the user. */
export async function awaitQuiet(log: LoopLog): Promise<void> {
  const deadline = Date.now() + STOP_MS;
  await followUntil(log.world, [log.file], () => {
    const { driver, pendingCleanup, notice } = log.refresh().state;
    return !(pendingCleanup || notice) || !isAlive(driver) || log.readOnly || Date.now() > deadline ? true : undefined;
  });
}

function requireOpen({ state }: LoopLog): void {
  if (!isOpen(state)) throw hasEnded(state);
}

function hasEnded({ loop }: LoopState): LmasError {
  return new LmasError(`The loop has ended as ${loop.value}.`, 'See `lmas loop status` or /loop-status.');
}

async function overrule(project: Project, log: LoopLog, decide: (state: LoopState) => LoopEvent): Promise<void> {
  if (log.state.loop.value === 'cancelled') throw hasEnded(log.state);
  // Before, in case we die after the append; and after, in case a driver has taken the mark off meanwhile.
  loopStore(project).markUnfinished(log.id);
  log.append(decide);
  loopStore(project).markUnfinished(log.id);
  while (log.append(bookkeeping));
  await settleRequest(project, log);
}

async function settleRequest(project: Project, log: LoopLog): Promise<void> {
  await awaitQuiet(log);
  if (log.state.pendingCleanup) await releaseRuns(project, log.state.pendingCleanup);
}

function findNode({ topology }: LoopState, typed: string): string {
  const id = typed.trim().normalize();
  if (topology.has(id)) return id;
  const ids = topology.nodes.slice(0, LISTED_NODES).map((node) => node.id);
  throw new LmasError(
    id === '' ? 'No node was named.' : `The loop has no node "${id}".`,
    `Name one of ${ids.join(', ')}${topology.nodes.length > LISTED_NODES ? ', …' : '.'}`,
  );
}
