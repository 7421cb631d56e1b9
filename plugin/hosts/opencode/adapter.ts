import { LmasError } from '../../../runtime/errors.ts';
import type { Target } from '../../../runtime/ports/wake.ts';
import type { Adapter } from '../shared/host.ts';
import { DEFAULT_SERVER, openCodeTarget } from './shared/caller.ts';

export const openCodeAdapter: Adapter = {
  isCaller: (env) => Boolean(env.LMAS_OPENCODE_SESSION_ID || env.OPENCODE_SESSION_ID),

  target(env, cwd): Target {
    // OpenCode 2 names the session itself. Under OpenCode 1 the plugin does.
    const wakeTargets = new URLSearchParams(env.LMAS_OPENCODE_SUBAGENTS);
    const session =
      env.LMAS_OPENCODE_SESSION_ID || wakeTargets.get(env.OPENCODE_SESSION_ID ?? '') || env.OPENCODE_SESSION_ID;
    if (!session) {
      throw new LmasError(
        'There is no OpenCode session to wake.',
        "Run this from the agent's shell, set LMAS_OPENCODE_SESSION_ID, or pass --adapter noop.",
      );
    }
    const major = env.LMAS_OPENCODE_MAJOR || (env.LMAS_OPENCODE_SESSION_ID ? undefined : '2');
    const caller = { session, directory: env.LMAS_OPENCODE_DIRECTORY || cwd, home: env.LMAS_OPENCODE_HOME, major };
    // Outside OpenCode, a session can only be reached through a server.
    return openCodeTarget(caller, major ? env : { LMAS_OPENCODE_SERVER_URL: DEFAULT_SERVER, ...env });
  },

  waker: async () => (await import('./outside-waker.ts')).outsideWaker,
};
