import { LmasError } from '../../runtime/errors.ts';
import { ROLE_VARIABLE } from '../../runtime/ports/agent.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { type ProcessEntry, withAncestors } from '../../runtime/system/process/table.ts';

/** Throws in a process that one of this project's roles, jobs or gates started. Call it before a decision of the user's. */
export function requireUser({ root }: Project): void {
  // The ancestors count too, or `env -u` would be enough to pass for the user.
  const isMarked = ({ environment }: ProcessEntry): boolean =>
    ` ${environment()} `.includes(` ${ROLE_VARIABLE}=${root} `);
  if (process.env[ROLE_VARIABLE] !== root && !withAncestors(process.pid).some(isMarked)) return;
  throw new LmasError(
    'Nothing was done: this is a decision for the user, and lmas started the agent or job that asks for it.',
    'If the task cannot go on without it, end your turn with the status "blocked" and say why.',
  );
}
