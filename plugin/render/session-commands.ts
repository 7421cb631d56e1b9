import type { AgentName } from '../../machines/graph/graph.ts';
import type { Handoff } from '../../machines/handoff/events.ts';
import { shellWord } from '../../runtime/text.ts';

const OPEN_SESSION: Record<AgentName, string> = {
  opencode: 'opencode --session',
  claude: 'claude --resume',
  codex: 'codex resume',
};

/** The command that opens a session in its own program. */
export function sessionCommand(agent: AgentName, session: string): string {
  return `${OPEN_SESSION[agent]} ${shellWord(session)}`;
}

/** The command that gets a stranded wake delivered, for the hosts that do so when they are opened. */
export function reopenCommand({ adapter, session }: Handoff): string | undefined {
  if (adapter === 'opencode') return 'opencode';
  return adapter === 'claude' ? sessionCommand(adapter, session) : undefined;
}
