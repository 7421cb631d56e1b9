import type { Project } from '../../runtime/ports/project.ts';
import type { AvailableAgents } from '../../runtime/reviews/ports.ts';
import { installedHosts, openAgents } from '../hosts/all.ts';

/** Calls `use` with the agents of this machine, and then ends whatever programs they have started. */
export async function withAgents<T>(
  { project }: { project: Project },
  use: (agents: AvailableAgents) => Promise<T>,
): Promise<T> {
  const { agents, close } = openAgents(project);
  try {
    return await use({ agents, installed: installedHosts() });
  } finally {
    await close();
  }
}
