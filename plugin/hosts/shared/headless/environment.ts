import { isInside } from '../../../../runtime/git/hidden.ts';
import { environmentIn } from '../../../../runtime/git/worktrees/environment.ts';
import { ROLE_VARIABLE } from '../../../../runtime/ports/agent.ts';
import type { Project } from '../../../../runtime/ports/project.ts';

/** Marks every process of one session, so that those that it leaves behind can be found. */
export const TAG_VARIABLE = 'LMAS_SESSION_TAG';

/** What an agent tells its shell about itself. If it started the loop, a role must not take itself for that session. */
const CALLER =
  /^(CLAUDECODE|CLAUDE_(PID|EFFORT)|CLAUDE_CODE_(SESSION_|MESSAGING_|ENTRYPOINT|CHILD_SESSION).*|CODEX_(THREAD|SESSION)_ID|OPENCODE_SESSION_ID|LMAS_OPENCODE_(SESSION_ID|SUBAGENTS|HOME)|LMAS_ADAPTER)$/;

export function roleEnvironment({ root }: Project, folder: string = root): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !CALLER.test(name));
  return environmentIn(root, folder, { ...Object.fromEntries(inherited), [ROLE_VARIABLE]: root });
}

/** What a session in `folder` must not write: the logs, and from a worktree the project's own tree too. */
export function readOnlyFolders({ root, stateDir }: Project, folder: string): string[] {
  return [stateDir, root].filter((path) => !isInside(path, folder));
}
