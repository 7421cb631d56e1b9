import { endShellCommands } from './leftovers.ts';

/** @deprecated Use the agent's `abort`. */
export function stopStrayCommands(sessions: readonly string[]): Promise<void> {
  return endShellCommands(...sessions);
}
