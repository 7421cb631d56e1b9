/** Only those at work can start a job, and the list must fit in an environment variable. */
const MOST_KEPT = 64;

export type Family = {
  parentOf(session: string): Promise<string | undefined>;
  /** A child session that something other than its parent waits for, as a loop does for its roles. */
  standsAlone(session: string): boolean;
};

/**
 * A subagent's task is over when its turn ends, and nobody reads what it says after a wake. So its jobs are handed
 * off for the session that it works for.
 */
export class Subagents {
  /** From a subagent's session to the one to wake, the latest to work last. */
  readonly wakeTargets = new Map<string, string>();
  readonly #family: Family;

  constructor(family: Family) {
    this.#family = family;
  }

  /** Call it before a session's turn, since a shell's environment has to be filled in with no call to the host. */
  async note(session: string): Promise<void> {
    const employer = await this.#employerOf(session);
    this.wakeTargets.delete(session);
    if (employer !== session) this.wakeTargets.set(session, employer);
    for (const stale of [...this.wakeTargets.keys()].slice(0, -MOST_KEPT)) this.wakeTargets.delete(stale);
  }

  async #employerOf(session: string): Promise<string> {
    const parent = await this.#family.parentOf(session);
    return parent === undefined || this.#family.standsAlone(session) ? session : this.#employerOf(parent);
  }
}
