import type { Agents } from '../../../../runtime/ports/agent.ts';
import type { Project } from '../../../../runtime/ports/project.ts';
import type { Waker } from '../../../../runtime/ports/wake.ts';

/** What the entry point gives the plugin, since one version's code imports neither another host nor the other version. */
export type Dependencies = {
  openAgents(project: Project): { agents: Agents; close(): Promise<void> };
  outsideWaker: Required<Waker>;
};
