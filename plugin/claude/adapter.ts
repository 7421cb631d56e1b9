import { LmasError } from '../../runtime/errors.ts';
import { listProcesses } from '../../runtime/process/table.ts';
import type { Adapter, Target } from '../adapters.ts';

export const claudeAdapter: Adapter = {
  isCaller: (env) => Boolean(env.CLAUDE_CODE_SESSION_ID),

  target(env, cwd): Target {
    const session = env.CLAUDE_CODE_SESSION_ID;
    if (!session) {
      throw new LmasError(
        'There is no Claude Code session to wake.',
        "Run this from the agent's shell, set CLAUDE_CODE_SESSION_ID, or pass --adapter noop.",
      );
    }
    const address = { process: livingProcess(env.CLAUDE_PID) ?? '', socket: env.CLAUDE_CODE_MESSAGING_SOCKET ?? '' };
    return {
      handoff: { adapter: 'claude', session, directory: cwd, address },
      wakeSecret: env.CLAUDE_CODE_MESSAGING_TOKEN,
    };
  },

  isHost: ({ pid }, env) => String(pid) === env.CLAUDE_PID,

  wayOutOfSandbox: (env) =>
    env.SANDBOX_RUNTIME
      ? 'Ask the user to approve it: run the same command again with dangerouslyDisableSandbox set to true.'
      : undefined,

  waker: async () => (await import('./waker.ts')).claudeWaker,
};

/** `/clear` gives a session a new id, so a handoff also names its process: by pid and birth, as pids are reused. */
export function livingProcess(pid: string | undefined): string | undefined {
  const entry = listProcesses().find((candidate) => String(candidate.pid) === pid);
  return entry && `${entry.pid} ${entry.born}`;
}

export function isAlive(name: string | undefined): boolean {
  return name !== undefined && livingProcess(name.split(' ')[0]) === name;
}
