import { LmasError } from '../../../runtime/errors.ts';
import { ROLE_VARIABLE } from '../../../runtime/ports/agent.ts';
import type { Target } from '../../../runtime/ports/wake.ts';
import type { Adapter } from '../shared/host.ts';
import { roleTarget } from '../shared/role-target.ts';
import { isOneShot, livingProcess } from './process.ts';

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
    if (env[ROLE_VARIABLE]) return roleTarget(session, cwd);
    const socket = isOneShot(env) ? undefined : env.CLAUDE_CODE_MESSAGING_SOCKET;
    const address = { process: livingProcess(env.CLAUDE_PID) ?? '', socket: socket ?? '' };
    return {
      handoff: { adapter: 'claude', session, directory: cwd, address },
      wakeSecret: socket && env.CLAUDE_CODE_MESSAGING_TOKEN,
    };
  },

  isHost: ({ pid }, env) => String(pid) === env.CLAUDE_PID,

  wayOutOfSandbox: (env) =>
    env.SANDBOX_RUNTIME
      ? 'Ask the user to approve it: run the same command again with dangerouslyDisableSandbox set to true.'
      : undefined,

  waker: async () => (await import('./waker.ts')).claudeWaker,
};
