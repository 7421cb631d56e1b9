import { join } from 'node:path';
import type { Notice } from '../../machines/loop/events.ts';
import type { LoopState } from '../../machines/loop/state.ts';
import type { WorkTree } from '../git/snapshot.ts';
import type { Agents, Parent, Session } from '../ports/agent.ts';
import type { Project } from '../ports/project.ts';
import type { LivenessToken } from '../ports/world.ts';
import type { LoopLog } from './store.ts';

/** A process that can drive loops. */
export type Driver = {
  project: Project;
  /** The kind of process, by a name that is shown to people. Only the same kind takes over its loops. */
  host: string;
  agents: Agents;
  parent?: Parent;
  liveness: LivenessToken;
  /** Whether it takes over what another process left. A one-shot host, which may exit at any moment, does not. */
  adoptsOrphans: boolean;
  /** The presence of the terminal that started this host for a loop. */
  terminalToken?: string;
  /** A notice in words: for the loop's session, and for a webhook. */
  phrase(log: LoopLog, notice: Notice): { inSession: string; posted: string };
};

/** A driver at work on one loop. */
export type DrivenLoop = Driver & { log: LoopLog };

export function workTree({ project, log }: DrivenLoop): WorkTree {
  return { root: log.state.opening.root, store: join(log.dir, 'snapshots'), exclude: [project.stateDir] };
}

export function sessionOf({ opening }: LoopState, id: string): Session {
  return { agent: 'opencode', id, folder: opening.directory };
}
