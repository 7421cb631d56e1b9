import { join } from 'node:path';
import type { ModelOverrides } from '../../machines/graph/graph.ts';
import type { Notice } from '../../machines/loop/events.ts';
import type { WorkTree } from '../git/snapshot.ts';
import type { Agents } from '../ports/agent.ts';
import type { LivenessToken } from '../system/process/liveness.ts';
import type { Project } from '../system/project.ts';
import type { LoopLog } from './store.ts';

/** A process that can drive loops. */
export type Driver = {
  project: Project;
  agents: Agents;
  liveness: LivenessToken;
  /** Whether it takes over what another process left. A one-shot host, which may exit at any moment, does not. */
  adoptsOrphans: boolean;
  /** The presence of the terminal that started this host for a loop. */
  terminalToken?: string;
  /** The models that the plugin's options give the roles. Throws if those are wrong. */
  models(): ModelOverrides;
  /** A notice in words: for the loop's session, and for a webhook. */
  phrase(log: LoopLog, notice: Notice): { inSession: string; posted: string };
};

/** A driver at work on one loop. */
export type DrivenLoop = Driver & { log: LoopLog };

export function workTree({ project, log }: DrivenLoop): WorkTree {
  return { root: log.state.opening.root, store: join(log.dir, 'snapshots'), exclude: [project.stateDir] };
}
