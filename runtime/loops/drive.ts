import type { AgentName } from '../../machines/graph/graph.ts';
import type { LoopEvent } from '../../machines/loop/events.ts';
import { loopDefinition } from '../../machines/loop/log.ts';
import { type LoopAction, type Owed, owedLoop } from '../../machines/loop/owed.ts';
import { liveSessions } from '../../machines/loop/state.ts';
import { explain } from '../errors.ts';
import { type Follower, follow } from '../log/follow.ts';
import { reconcile } from '../log/reconcile.ts';
import type { Agent } from '../ports/agent.ts';
import type { LivenessToken } from '../ports/jobs.ts';
import { pathsToFollow } from '../runs/settle.ts';
import { claimLoop } from './claim.ts';
import { type DrivenLoop, type Driver, sessionOf } from './driver.ts';
import { awaitedRuns } from './jobs.ts';
import { perform } from './perform.ts';
import { isOfAnotherTree, type LoopLog, loopStore, removeIfArchived } from './store.ts';

/** A host that is starting or stopping refuses calls for a moment, and says so to its plugins only later. */
export const PATIENCE_MS = 10_000;
/** The driver looks every two seconds, so a gap this long means that it was not running. */
const SLEEP_GAP_MS = 5000;

/** The effects of one node, or of the loop itself, are performed one after another. */
type Lane = { done: Promise<void>; isWantedAgain: boolean };

type Followed = DrivenLoop & { lanes: Map<string | undefined, Lane>; failingSince: Map<string | undefined, number> };

/** Claims the project's loop if this driver may, and performs all the effects that the loop is owed. */
export function driveLoops(driver: Driver, onError: (error: unknown) => void): Follower {
  const { project } = driver;
  const { clock, jobs } = project.world;
  const store = loopStore(project);
  const loops = new Map<string, Followed>();
  // One for each loop, so that the claim on a loop that a newer lmas has written to can be given up.
  const tokens = new Map<string, LivenessToken>();
  const watched = new Map<AgentName, () => void>();
  let lookedAt = clock.now();
  let isStopped = false;

  function agents(name: AgentName): Agent {
    const agent = driver.agents(name);
    if (!watched.has(name)) watched.set(name, agent.watch(follower.hint));
    return agent;
  }

  function isOurs({ log }: Followed): boolean {
    return log.state.driver !== undefined && log.state.driver === tokens.get(log.id)?.token;
  }

  /** Deadlines are absolute, so time that this process did not run is recorded before any is compared. */
  function noteSleep(): void {
    const ms = clock.now() - lookedAt;
    lookedAt += ms;
    if (ms < SLEEP_GAP_MS) return;
    for (const loop of loops.values()) {
      const isTimed = !loop.log.readOnly && loop.log.state.loop.value === 'running';
      if (isTimed && isOurs(loop)) loop.log.offer({ type: 'driver.slept', ms });
    }
  }

  function runLane(loop: Followed, node: string | undefined): void {
    const { log, lanes } = loop;
    const running = lanes.get(node);
    if (running) return void Object.assign(running, { isWantedAgain: true });
    const length = log.length;
    const lane: Lane = { done: Promise.resolve(), isWantedAgain: false };
    lanes.set(node, lane);
    lane.done = reconcile(log, {
      owed(): Owed[] {
        if (isStopped || !log.exists) return [];
        noteSleep();
        return owedLoop(log.state, clock.now()).filter((effect) => effect.node === node);
      },
      async perform(action: LoopAction): Promise<LoopEvent | undefined> {
        // What this lane has recorded may have made something owed in another.
        if (log.length !== length) wakeIdleLanes(loop);
        const event = await performOrPause(loop, action, node);
        // A host that is shutting down fails its calls and aborts its turns, which must not be recorded as the loop's failures.
        return isStopped || !log.exists || log.readOnly ? undefined : event;
      },
    })
      .finally(() => removeIfArchived(project, log))
      .catch(onError)
      .finally(() => {
        lanes.delete(node);
        // With nothing recorded, only this lane runs again. A hint would restart all lanes, and they would never come to rest.
        if (log.length !== length) follower.hint();
        else if (lane.isWantedAgain) runLane(loop, node);
      });
  }

  function wakeIdleLanes(loop: Followed): void {
    for (const { node } of owedLoop(loop.log.state, clock.now())) if (!loop.lanes.has(node)) runLane(loop, node);
  }

  async function driveOnce(loop: Followed): Promise<string[]> {
    const { log } = loop;
    const token = tokens.get(log.id) ?? jobs.newToken();
    tokens.set(log.id, token);
    if (!isOurs(loop)) await claimLoop(loop, token);
    if (!isOurs(loop)) return [log.file];
    log.migrate();
    for (const { node } of owedLoop(log.state, clock.now())) runLane(loop, node);
    return [log.file, ...awaitedRuns(project, log.state).flatMap(pathsToFollow)];
  }

  /** Aborts the running turns when their log is deleted or damaged. Those of a newer lmas's log are that one's to handle. */
  async function forget(loop: Followed): Promise<void> {
    const { log } = loop;
    await Promise.all([...loop.lanes.values()].map(({ done }) => done));
    const sessions = isOurs(loop) && log.readOnly?.kind !== 'newer' ? liveSessions(log.state) : [];
    for (const session of sessions) await agents(session.agent).abort(sessionOf(log.state, session));
    loops.delete(log.id);
    tokens.get(log.id)?.withdraw();
    tokens.delete(log.id);
  }

  function followed(log: LoopLog): Followed {
    return {
      ...driver,
      ...driver.contextOf(log),
      agents,
      activity: new Map(),
      lanes: new Map(),
      failingSince: new Map(),
    };
  }

  async function look(): Promise<string[]> {
    noteSleep();
    store.ensureIndex();
    for (const loop of loops.values()) if (!loop.log.exists || loop.log.refresh().readOnly) await forget(loop);
    const paths = [store.indexDir];
    for (const id of new Set([...store.unfinishedIds(), ...loops.keys()])) {
      const log = loops.get(id)?.log ?? store.open(id);
      if (!log.isReadable || log.readOnly || isOfAnotherTree(project, log)) continue;
      const loop = loops.get(id) ?? followed(log);
      loops.set(id, loop);
      paths.push(...(await driveOnce(loop)));
      if (loop.lanes.size > 0 || !loopDefinition.isFinished(log.state)) continue;
      loops.delete(id);
      store.markFinished(id);
      // The user may have retried a node in that very moment.
      if (!loopDefinition.isFinished(log.refresh().state)) store.markUnfinished(id);
    }
    return paths;
  }

  const follower = follow(project.world, look, onError);
  return {
    hint: follower.hint,
    async stop(): Promise<void> {
      isStopped = true;
      await follower.stop();
      await Promise.all([...loops.values()].flatMap(({ lanes }) => [...lanes.values()].map(({ done }) => done)));
      for (const unwatch of watched.values()) unwatch();
      for (const token of tokens.values()) token.withdraw();
    },
  };
}

/** If something keeps going wrong, the user hears of it. Only what has to stop is still tried while the loop is paused. */
async function performOrPause(
  loop: Followed,
  action: LoopAction,
  node: string | undefined,
): Promise<LoopEvent | undefined> {
  const { log, failingSince } = loop;
  try {
    const event = await perform(loop, action);
    failingSince.delete(node);
    return event;
  } catch (error) {
    const now = log.world.clock.now();
    const since = failingSince.get(node) ?? now;
    failingSince.set(node, since);
    if (now - since < PATIENCE_MS) return undefined;
    failingSince.delete(node);
    if (log.state.loop.value !== 'running') throw error;
    return { type: 'loop.paused', cause: 'error', reason: explain(error), node };
  }
}
