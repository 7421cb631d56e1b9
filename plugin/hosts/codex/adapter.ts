import { homedir } from 'node:os';
import { basename, isAbsolute, join, resolve } from 'node:path';
import { LmasError } from '../../../runtime/errors.ts';
import { ROLE_VARIABLE } from '../../../runtime/ports/agent.ts';
import type { Target } from '../../../runtime/ports/wake.ts';
import { findOnPath } from '../../../runtime/system/process/exec.ts';
import { ancestors } from '../shared/ancestors.ts';
import type { Adapter } from '../shared/host.ts';
import { roleTarget } from '../shared/role-target.ts';

export const codexAdapter: Adapter = {
  isCaller: (env) => Boolean(env.CODEX_THREAD_ID),

  target(env, cwd): Target {
    const session = env.CODEX_THREAD_ID;
    if (!session) {
      throw new LmasError(
        'There is no Codex thread to wake.',
        "Run this from the agent's shell, set CODEX_THREAD_ID, or pass --adapter noop.",
      );
    }
    // A subagent has a thread of its own, and its job is the role's.
    if (env[ROLE_VARIABLE]) return roleTarget(env.CODEX_SESSION_ID || session, cwd);
    // Whichever process delivers the wake may have another environment.
    const address = { program: findCodex(env), home: codexHome(env) };
    return { handoff: { adapter: 'codex', session, directory: cwd, address } };
  },

  // macOS has the variable, and Linux the process. CODEX_SANDBOX_NETWORK_DISABLED is set outside it too.
  wayOutOfSandbox: (env) =>
    env.CODEX_SANDBOX || ancestors().some(({ program }) => basename(program) === 'codex-linux-sandbox')
      ? 'Ask the user to approve it: run the same command again with sandbox_permissions set to "require_escalated" and a justification, and no prefix_rule.'
      : undefined,

  waker: async () => (await import('./waker.ts')).codexWaker,
};

export function codexHome(env: NodeJS.ProcessEnv): string {
  return resolve(env.CODEX_HOME || join(homedir(), '.codex'));
}

/** Codex runs commands in a login shell, whose PATH may lack it, so the running program comes before PATH. */
function findCodex(env: NodeJS.ProcessEnv): string {
  const running = ancestors().find(({ program }) => isAbsolute(program) && basename(program) === 'codex')?.program;
  const program = findOnPath(env.LMAS_CODEX_BIN || running || 'codex', env);
  if (program) return program;
  throw new LmasError('Cannot find `codex`, which the wake needs.', 'Set LMAS_CODEX_BIN to its path.');
}
