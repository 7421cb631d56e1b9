import { isDeepStrictEqual } from 'node:util';
import { keepsAsleep } from '../../machines/handoff/view.ts';
import { readText } from '../log/files.ts';
import type { Project } from '../ports/project.ts';
import { environmentDigest } from './job-environment.ts';
import { runPaths } from './paths.ts';
import { settleRun } from './settle.ts';
import type { RunRequest } from './start.ts';
import { type RunLog, runStore } from './store.ts';

/** The runs that keep `session` asleep, or any session if none is given. Reads and never writes. */
export function openHandoffs(project: Project, session?: string): RunLog[] {
  return runStore(project)
    .unfinished()
    .filter(({ readOnly, state }) => !readOnly && (session === undefined || state.created.handoff?.session === session))
    .filter(({ state }) => state.handoff && keepsAsleep(state.handoff));
}

/** The services that a session started and that have not ended. Reads and never writes. */
export function servicesOf(project: Project, session: string): RunLog[] {
  return runStore(project)
    .unfinished()
    .filter(({ readOnly, state }) => !readOnly && state.created.service?.session === session)
    .filter(({ state }) => state.run.status !== 'done');
}

/**
 * The same session's live run of the same command, which an agent forgets when its conversation is compacted.
 * `byEnvironment` is for a caller that can set variables outside the command, as in `SEED=2 lmas start`.
 */
export async function findDuplicate(request: RunRequest, { byEnvironment = false } = {}): Promise<RunLog | undefined> {
  const { project, handoff, cwd, env } = request;
  const { world } = project;
  for (const log of handoff ? (request.service ? servicesOf : openHandoffs)(project, handoff.session) : []) {
    const { created } = log.state;
    if (created.cwd !== world.store.resolve(cwd) || !isDeepStrictEqual(commandKey(created), commandKey(request)))
      continue;
    if (byEnvironment && readText(world, runPaths(log.dir).environmentDigest) !== environmentDigest(env)) continue;
    await settleRun(log);
    if (log.state.run.status !== 'done') return log;
  }
  return undefined;
}

function commandKey({ command, on = 'local', sbatch = [] }: Pick<RunRequest, 'command' | 'on' | 'sbatch'>): unknown[] {
  return [command, on, sbatch];
}
