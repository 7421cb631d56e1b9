import type { Target } from '../../../runtime/ports/wake.ts';

/** The handoff of a job that a role starts. No waker has its adapter's name, since only the loop's driver may wake it. */
export function roleTarget(session: string, directory: string): Target {
  return { handoff: { adapter: 'noop', session, directory } };
}
