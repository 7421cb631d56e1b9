import type { LoopEvent } from '../../machines/loop/events.ts';
import { loopDefinition } from '../../machines/loop/log.ts';
import { doubtAboutRestart } from '../../machines/loop/owed.ts';
import type { LivenessToken } from '../ports/jobs.ts';
import { settleRun } from '../runs/settle.ts';
import type { DrivenLoop } from './driver.ts';
import { awaitedRuns } from './jobs.ts';
import { hasMoved, openLoops } from './store.ts';

/** Makes `token` the loop's driver, if it has none and this process may. A loop that was left for long comes back paused. */
export async function claimLoop(driven: DrivenLoop, token: LivenessToken): Promise<void> {
  const { log, project } = driven;
  const { clock, store } = project.world;
  if (!mayClaim(driven)) return;
  const [branch, activeAt] = await Promise.all([driven.branch(), lastJobActivity(driven)]);
  // A project that was renamed meanwhile must not come back under its old name.
  if (!store.exists(log.dir)) return;
  store.makeStateFolder(project.stateDir);
  const driver = token.announce();
  log.append((state): LoopEvent | undefined => {
    if (!mayClaim(driven) || state.loop.value !== 'running' || isKeptFor(driven)) return undefined;
    const doubt = doubtAboutRestart(state, { branch, activeAt: Math.max(activeAt, log.updatedAt) }, clock.now());
    return doubt && { type: 'loop.paused', ...doubt };
  });
  log.append(() => (mayClaim(driven) ? { type: 'driver.claimed', driver, branch } : undefined));
}

function mayClaim(driven: DrivenLoop): boolean {
  const { project, log, host, adoptsOrphans } = driven;
  const { state } = log;
  const { isAlive } = project.world.jobs;
  if (state.opening.host !== host || isAlive(state.driver) || hasMoved(log)) return false;
  // Of two loops that were started at once, one is about to be taken back.
  if (state.driver === undefined && openLoops(project, { except: log.id }).length > 0) return false;
  return isKeptFor(driven) || (adoptsOrphans && !isAlive(state.holder) && !loopDefinition.isFinished(state));
}

function isKeptFor({ liveness, log: { state } }: DrivenLoop): boolean {
  return state.holder === liveness.token;
}

/** When an awaited job last ran. A running job counts as now, so the loop is not paused as stale. */
async function lastJobActivity({ project, log }: DrivenLoop): Promise<number> {
  const runs = awaitedRuns(project, log.state).filter((run) => run.isReadable);
  await Promise.all(runs.map((run) => settleRun(run)));
  return Math.max(0, ...runs.map(({ state }) => state.run.context.ending?.endedAt ?? project.world.clock.now()));
}
