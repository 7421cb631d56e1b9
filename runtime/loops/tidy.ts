import type { LoopEventOf } from '../../machines/loop/events.ts';
import type { PendingCleanup } from '../../machines/loop/state.ts';
import type { Usage } from '../../machines/node/events.ts';
import type { Agents } from '../ports/agent.ts';
import { servicesOf } from '../runs/session-runs.ts';
import { runStore } from '../runs/store.ts';
import { cancelRun, releaseHandoff } from '../runs/wait.ts';
import { commitWork } from './commit.ts';
import { type LoopContext, unswap, workspaceOf } from './context.ts';
import { sessionOf } from './driver.ts';
import { examine } from './examine.ts';
import { openJobs } from './jobs.ts';
import { writeWork } from './landing.ts';

const REASON = 'its loop no longer waits for it';

/** Does the first cleanup that is owed for a node, or for the final check. It stays owed if a session cannot be stopped. */
export async function tidy(
  context: LoopContext,
  id: string | undefined,
  agents: Agents,
): Promise<LoopEventOf<'loop.tidied'> | undefined> {
  const { log, workspaces } = context;
  const cleanup = log.state.cleanups.find(({ node }) => node?.spec.id === id);
  if (!cleanup) return undefined;
  const { node, releases, commits } = cleanup;
  const usage = await stopSessions(context, cleanup, agents);
  const { hasJobs, hasLanded } = await stopRuns(context, cleanup);
  const tidied = { type: 'loop.tidied', node: id, isFinal: id === undefined, usage } as const;
  if (!node?.work) return tidied;
  const isCut = node.work.isBusy && cleanup.sessions.length > 0 && log.state.start !== undefined;
  // A job that runs on may still write in the worktree. That is the node's work, and no other node gets the folder.
  const isBusy = hasJobs && releases !== undefined;
  const { work, findings } = isCut ? await examine(context, node, workspaceOf(context, node), { isBusy }, true) : node;
  if (releases !== undefined && !isBusy) await workspaces.release(releases);
  return {
    ...tidied,
    ...(isCut && { work, findings }),
    ...(hasLanded && work && { work: { ...work, worktree: undefined } }),
    commit: commits ? await commitWork(context, node) : undefined,
  };
}

/**
 * The part of a cleanup that needs no agent, so any process can do it. Gates and services are stopped, and the user's
 * tree is left whole. A node's jobs, which may be hours of work, run on and wake nobody.
 */
export async function stopRuns(
  context: LoopContext,
  { node, sessions, runs, folder, landing }: PendingCleanup,
): Promise<{ hasJobs: boolean; hasLanded: boolean }> {
  const { project } = context;
  const jobs = sessions.flatMap(({ session }) => openJobs(project, session));
  for (const job of jobs) await releaseHandoff(job, REASON);
  const services = sessions.flatMap(({ session }) => servicesOf(project, session));
  for (const run of [...services, ...runs.map((id) => runStore(project).open(id))]) {
    if (!run.isReadable || run.readOnly) continue;
    await releaseHandoff(run, REASON);
    await cancelRun(run, { reason: REASON });
  }
  for (const id of runs) await unswap(context, folder, id);
  // The work has passed, and some of its files may be in place already.
  const landed = node?.work?.worktree && landing !== undefined ? await writeWork(context, node, landing) : {};
  return { hasJobs: jobs.some(({ state }) => state.run.status !== 'done'), hasLanded: 'landed' in landed };
}

async function stopSessions(
  { log }: LoopContext,
  { sessions }: PendingCleanup,
  agents: Agents,
): Promise<Usage | undefined> {
  const stopped = sessions.map((session) => sessionOf(log.state, session));
  for (const session of stopped) await agents(session.agent).abort(session);
  // A session that was deleted has no total to give.
  return (
    stopped[0] &&
    agents(stopped[0].agent)
      .usage(stopped[0])
      .catch(() => undefined)
  );
}
