import type { LoopEvent } from '../../machines/loop/events.ts';
import { loopDefinition } from '../../machines/loop/log.ts';
import { doubtAboutRestart, type LoopAction, owedLoop } from '../../machines/loop/owed.ts';
import { type LoopState, lastSession } from '../../machines/loop/state.ts';
import { explain } from '../errors.ts';
import { currentBranch } from '../git/repository.ts';
import { type Follower, follow } from '../log/follow.ts';
import { reconcile } from '../log/reconcile.ts';
import { pathsToFollow, settleRun } from '../runs/settle.ts';
import { isAlive } from '../system/process/liveness.ts';
import type { DrivenLoop, Driver } from './driver.ts';
import { sessionOf } from './driver.ts';
import { awaitedRuns } from './jobs.ts';
import { perform } from './perform.ts';
import { type LoopLog, loopStore } from './store.ts';

/** A host that is starting or stopping refuses calls for a moment, and says so to its plugins only later. */
export const PATIENCE_MS = 10_000;

const failingSince = new WeakMap<LoopLog, number>();

/** Claims the project's loop when that is this driver's place, and does all that the loop is owed. */
export function driveLoops(driver: Driver, onError: (error: unknown) => void): Follower {
  const store = loopStore(driver.project);
  const logs = new Map<string, LoopLog>();
  let isStopped = false;

  async function driveOnce(log: LoopLog): Promise<string[]> {
    const driven = { ...driver, log };
    if (!log.refresh().isReadable || log.readOnly || log.state.opening.root !== driver.project.root) return [];
    if (mayClaim(driven)) await claim(driven);
    if (log.state.driver !== driver.liveness.token) return [log.file];
    await reconcile(log, {
      owed: (state) => (isStopped ? [] : owedLoop(state, Date.now())),
      // A host that is shutting down fails its calls and aborts its turns, and none of that is news about the loop.
      perform: (action: LoopAction) => performOrPause(driven, action).then((event) => (isStopped ? undefined : event)),
    });
    return [log.file, ...awaitedRuns(driver.project, log.state).flatMap(pathsToFollow)];
  }

  /** A turn must not outlive the log that watches over it. */
  async function abortAndForget(log: LoopLog): Promise<void> {
    logs.delete(log.id);
    if (!log.isReadable || log.state.driver !== driver.liveness.token) return;
    const { active } = log.state;
    const session = active?.snapshot.context.conversation.turn && lastSession(active);
    if (session) await driver.agents('opencode').abort(sessionOf(log.state, session.session));
  }

  const follower = follow(
    driver.project.world,
    async () => {
      store.ensureIndex();
      for (const log of logs.values())
        if (!log.exists || log.refresh().readOnly?.kind === 'damaged') await abortAndForget(log);
      const paths = [store.indexDir];
      for (const id of new Set([...store.unfinishedIds(), ...logs.keys()])) {
        const log = logs.get(id) ?? store.open(id);
        if (log.isReadable && !log.readOnly) logs.set(id, log);
        paths.push(...(await driveOnce(log)));
        if (!logs.has(id) || !loopDefinition.isFinished(log.state)) continue;
        logs.delete(id);
        store.markFinished(id);
        // The user may have retried a node in that very moment.
        if (!loopDefinition.isFinished(log.refresh().state)) store.markUnfinished(id);
      }
      return paths;
    },
    onError,
  );
  const unsubscribe = driver.agents('opencode').watch(follower.hint);

  return {
    hint: follower.hint,
    stop(): Promise<void> {
      isStopped = true;
      unsubscribe();
      return follower.stop();
    },
  };
}

function mayClaim(driven: DrivenLoop): boolean {
  const { state } = driven.log;
  if (state.opening.host !== driven.host || isAlive(state.driver)) return false;
  if (isKeptFor(driven, state)) return true;
  return driven.adoptsOrphans && !isAlive(state.holder) && !loopDefinition.isFinished(state);
}

function isKeptFor({ liveness, terminalToken }: Driver, { holder }: LoopState): boolean {
  return holder !== undefined && (holder === liveness.token || holder === terminalToken);
}

async function claim(driven: DrivenLoop): Promise<void> {
  const { log } = driven;
  const [branch, activeAt] = await Promise.all([currentBranch(log.state.opening.root), lastSignOfLife(driven)]);
  const driver = driven.liveness.announce();
  log.append((state): LoopEvent | undefined => {
    if (!mayClaim(driven) || state.loop.value !== 'running' || isKeptFor(driven, state)) return undefined;
    const doubt = doubtAboutRestart(state, { branch, activeAt: Math.max(activeAt, log.updatedAt) }, Date.now());
    return doubt && { type: 'loop.paused', ...doubt };
  });
  log.append(() => (mayClaim(driven) ? { type: 'driver.claimed', driver, branch } : undefined));
}

/** A job that runs for two days is no sign of an abandoned loop. */
async function lastSignOfLife({ project, log }: DrivenLoop): Promise<number> {
  const runs = awaitedRuns(project, log.state).filter((run) => run.isReadable);
  await Promise.all(runs.map((run) => settleRun(run)));
  return Math.max(0, ...runs.map(({ state }) => state.run.context.ending?.endedAt ?? Date.now()));
}

/** If something keeps going wrong, the user hears of it, and nothing is tried again until they resume. */
async function performOrPause(driven: DrivenLoop, action: LoopAction): Promise<LoopEvent | undefined> {
  const { log } = driven;
  try {
    const event = await perform(driven, action);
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
