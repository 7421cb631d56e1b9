import type { Inputs, LoopStarted } from '../../machines/loop/events.ts';
import { LmasError } from '../errors.ts';
import { followUntil } from '../log/follow.ts';
import type { Project } from '../ports/project.ts';
import { type LoopLog, loopStore, openLoops, unfinishedLoop } from './store.ts';

/** A host that has the plugin claims a loop at once. This is for one that has to start first. */
const CLAIM_MS = 60_000;
/** How long a loop that was started at the same moment has to take itself back. */
const RIVAL_MS = 5000;
const RIVAL_POLL_MS = 50;

/** Where a loop is started. */
export type Origin = Pick<LoopStarted, 'host' | 'session' | 'directory' | 'holder' | 'branch'> &
  Partial<Pick<LoopStarted, 'agent'>>;

/** Returns once a driver has taken the loop and found every model. Otherwise it throws, and leaves nothing behind. */
export async function startLoop(
  project: Project,
  inputs: Inputs,
  { agent = 'opencode', ...origin }: Origin,
  { id = project.world.clock.newLogId('loop'), onCreated }: { id?: string; onCreated?: (log: LoopLog) => void } = {},
): Promise<LoopLog> {
  const [open] = openLoops(project);
  if (open) throw unfinishedLoop(open);
  const store = loopStore(project);
  const log = store.create(id, () => ({ type: 'loop.started', ...inputs, ...origin, agent, root: project.root }));
  try {
    await outlastRivals(project, id);
    onCreated?.(log);
    await awaitClaim(log);
    const { preparation, loop } = log.state;
    if (!preparation && loop.context.reason !== undefined)
      throw new LmasError('The loop did not start.', loop.context.reason);
    return log;
  } catch (error) {
    // Once a driver has prepared the loop, its nodes may have work that only this log knows of.
    if (log.refresh().state.preparation) return log;
    store.remove(id);
    throw error;
  }
}

/** Returns once the loop has a living driver that has found its models, or no longer runs. */
export async function awaitClaim(log: LoopLog): Promise<void> {
  const { clock, jobs } = log.world;
  const deadline = clock.now() + CLAIM_MS;
  await followUntil(log.world, [log.file], () => {
    const { loop, driver, preparation } = log.refresh().state;
    if (loop.value !== 'running' || (preparation && jobs.isAlive(driver))) return true;
    if (clock.now() < deadline || jobs.isAlive(driver)) return undefined;
    throw new LmasError('The host did not take the loop.', 'Check the plugin with `lmas doctor`.');
  });
}

/**
 * Of two loops that are created at once, at least one sees the other. The one with the greater id gives way. So does the
 * other if its rival stays, since that has not seen it and goes ahead.
 */
async function outlastRivals(project: Project, id: string): Promise<void> {
  const { clock } = project.world;
  for (const deadline = clock.now() + RIVAL_MS; ; await clock.sleep(RIVAL_POLL_MS)) {
    const [rival] = openLoops(project, { except: id });
    if (!rival) return;
    if (rival.id < id || rival.state.driver !== undefined || clock.now() >= deadline) throw unfinishedLoop(rival);
  }
}
