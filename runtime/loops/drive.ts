import { loopChart } from '../../machines/loop/chart.ts';
import type { LoopEvent } from '../../machines/loop/events.ts';
import { doubtAboutRestart, type LoopAction, owedLoop } from '../../machines/loop/owed.ts';
import { type LoopState, lastSession } from '../../machines/loop/state.ts';
import { explain } from '../errors.ts';
import { currentBranch } from '../git/repository.ts';
import { type Follower, follow } from '../log/follow.ts';
import { reconcile } from '../log/reconcile.ts';
import { isPresent } from '../process/presence.ts';
import { pathsToFollow, settleRun } from '../runs/settle.ts';
import type { Driver, Shift } from './driver.ts';
import { awaitedRuns } from './jobs.ts';
import { perform } from './perform.ts';
import { type LoopLog, loopShelf } from './shelf.ts';

/** A host that is starting or stopping refuses calls for a moment, and says so to its plugins only later. */
export const PATIENCE_MS = 10_000;

const failingSince = new WeakMap<LoopLog, number>();

/** Claims the project's loop when that is this driver's place, and does all that the loop is owed. */
export function driveLoops(driver: Driver, onError: (error: unknown) => void): Follower {
  const shelf = loopShelf(driver.project);
  const logs = new Map<string, LoopLog>();
  let isStopped = false;

  async function tend(log: LoopLog): Promise<string[]> {
    const shift = { ...driver, log };
    if (!log.refresh().isReadable || log.inert || log.state.opening.root !== driver.project.root) return [];
    if (mayClaim(shift)) await claim(shift);
    if (log.state.driver !== driver.presence.token) return [log.file];
    await reconcile(log, {
      owed: (state) => (isStopped ? [] : owedLoop(state, Date.now())),
      // A host that is shutting down fails its calls and aborts its turns, and none of that is news about the loop.
      perform: (action: LoopAction) => performOrPause(shift, action).then((event) => (isStopped ? undefined : event)),
    });
    return [log.file, ...awaitedRuns(driver.project, log.state).flatMap(pathsToFollow)];
  }

  /** A turn must not outlive the log that watches over it. */
  async function letGo(log: LoopLog): Promise<void> {
    logs.delete(log.id);
    if (!log.isReadable || log.state.driver !== driver.presence.token) return;
    const { active } = log.state;
    const session = active?.snapshot.context.talk.turn && lastSession(active);
    if (session) await driver.agents.abort(session.session);
  }

  const follower = follow(async () => {
    shelf.ensureIndex();
    for (const log of logs.values()) if (!log.exists || log.refresh().inert?.kind === 'damaged') await letGo(log);
    const paths = [shelf.indexDir];
    for (const id of new Set([...shelf.unfinishedIds(), ...logs.keys()])) {
      const log = logs.get(id) ?? shelf.open(id);
      if (log.isReadable && !log.inert) logs.set(id, log);
      paths.push(...(await tend(log)));
      if (!logs.has(id) || !loopChart.isFinished(log.state)) continue;
      logs.delete(id);
      shelf.markFinished(id);
      // The user may have retried a node in that very moment.
      if (!loopChart.isFinished(log.refresh().state)) shelf.markUnfinished(id);
    }
    return paths;
  }, onError);
  const unsubscribe = driver.agents.onActivity(follower.hint);

  return {
    hint: follower.hint,
    stop(): Promise<void> {
      isStopped = true;
      unsubscribe();
      return follower.stop();
    },
  };
}

function mayClaim(shift: Shift): boolean {
  const { state } = shift.log;
  if (state.opening.host !== shift.agents.host || isPresent(state.driver)) return false;
  if (isKeptFor(shift, state)) return true;
  return shift.picksUp && !isPresent(state.holder) && !loopChart.isFinished(state);
}

function isKeptFor({ presence, standsFor }: Driver, { holder }: LoopState): boolean {
  return holder !== undefined && (holder === presence.token || holder === standsFor);
}

async function claim(shift: Shift): Promise<void> {
  const { log } = shift;
  const [branch, activeAt] = await Promise.all([currentBranch(log.state.opening.root), lastSignOfLife(shift)]);
  const driver = shift.presence.announce();
  log.append((state): LoopEvent | undefined => {
    if (!mayClaim(shift) || state.loop.value !== 'running' || isKeptFor(shift, state)) return undefined;
    const doubt = doubtAboutRestart(state, { branch, activeAt: Math.max(activeAt, log.updatedAt) }, Date.now());
    return doubt && { type: 'loop.paused', ...doubt };
  });
  log.append(() => (mayClaim(shift) ? { type: 'driver.claimed', driver, branch } : undefined));
}

/** A job that runs for two days is no sign of an abandoned loop. */
async function lastSignOfLife({ project, log }: Shift): Promise<number> {
  const runs = awaitedRuns(project, log.state).filter((run) => run.isReadable);
  await Promise.all(runs.map((run) => settleRun(run)));
  return Math.max(0, ...runs.map(({ state }) => state.run.context.ending?.endedAt ?? Date.now()));
}

/** If something keeps going wrong, the user hears of it, and nothing is tried again until they resume. */
async function performOrPause(shift: Shift, action: LoopAction): Promise<LoopEvent | undefined> {
  const { log } = shift;
  try {
    const event = await perform(shift, action);
    failingSince.delete(log);
    return event;
  } catch (error) {
    if (log.state.loop.value !== 'running') throw error;
    const since = failingSince.get(log) ?? Date.now();
    failingSince.set(log, since);
    if (Date.now() - since < PATIENCE_MS) return undefined;
    failingSince.delete(log);
    return { type: 'loop.paused', cause: 'error', reason: explain(error) };
  }
}
