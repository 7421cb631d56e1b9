import { endLeftovers } from '../../../../runtime/system/process/leftovers.ts';

/** The plugin sets the first, for a subagent too. OpenCode 2 sets the second. */
const SESSION_VARIABLES = ['LMAS_OPENCODE_SESSION_ID', 'OPENCODE_SESSION_ID'];

/** Ends what the shells of these sessions have left running, in the background or under a host that was killed. */
export function endShellCommands(...sessions: string[]): Promise<void> {
  return endLeftovers((variable) => SESSION_VARIABLES.some((name) => sessions.includes(variable(name) ?? '')));
}
