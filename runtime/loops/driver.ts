import type { Notice } from '../../machines/loop/events.ts';
import type { LoopState } from '../../machines/loop/state.ts';
import type { Activity } from '../../machines/loop/view.ts';
import type { RoleSession } from '../../machines/node/history.ts';
import type { Agents, Parent, Session } from '../ports/agent.ts';
import type { LivenessToken } from '../ports/jobs.ts';
import type { Project } from '../ports/project.ts';
import type { LoopContext } from './context.ts';
import type { LoopLog } from './store.ts';

/** A process that can drive loops. */
export type Driver = {
  project: Project;
  /** The kind of process, by a name that is shown to people. Only the same kind takes over its loops. */
  host: string;
  agents: Agents;
  parent?: Parent;
  contextOf(log: LoopLog): LoopContext;
  liveness: LivenessToken;
  /** Whether it takes over what another process left. A one-shot host, which may exit at any moment, does not. */
  adoptsOrphans: boolean;
  /** A notice in words: for the loop's session, and for a webhook. */
  phrase(log: LoopLog, notice: Notice): { inSession: string; posted: string };
};

/** A driver at work on one loop. */
export type DrivenLoop = Driver & LoopContext & { activity: Activity };

export function sessionOf(
  { opening }: LoopState,
  { agent, session, folder }: Pick<RoleSession, 'agent' | 'session' | 'folder'>,
): Session {
  return { agent, id: session, folder: folder ?? opening.directory };
}

/** The environment of the session that started the loop, or else that of this process. */
export async function usersEnvironment({
  project,
  log,
  parent,
}: LoopContext & Pick<Driver, 'parent'>): Promise<NodeJS.ProcessEnv> {
  const { session } = log.state.opening;
  return parent && session !== undefined ? parent.environment(session) : project.world.env;
}
