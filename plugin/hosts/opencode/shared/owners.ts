import type { HostSession } from './client.ts';

/** Only recently active sessions are kept: no other can start a job, and the list must fit in an environment variable. */
const MOST_KEPT = 64;

/**
 * A subagent's task is over when its turn ends, and nobody reads what it says after a wake. So its jobs and its shell
 * belong to the session that it works for, its owner.
 */
export class Owners {
  /** Each session's owner, the most recently active last. A session that is no subagent is its own owner. */
  readonly #owners = new Map<string, HostSession>();
  readonly #read: (id: string) => Promise<HostSession | undefined>;
  readonly #isRole: (session: HostSession) => boolean;

  /** A role is a child session too, but a loop waits for it and its parent does not. */
  constructor(read: (id: string) => Promise<HostSession | undefined>, isRole: (session: HostSession) => boolean) {
    this.#read = read;
    this.#isRole = isRole;
  }

  /** Asks the host. Call it before a session's turn, since a shell's environment is filled in with no call to it. */
  async find(id: string): Promise<HostSession | undefined> {
    const owner = await this.#lookUp(id);
    this.#owners.delete(id);
    if (owner) this.#owners.set(id, owner);
    for (const stale of [...this.#owners.keys()].slice(0, -MOST_KEPT)) this.#owners.delete(stale);
    return owner;
  }

  /** As `find` last gave it. */
  known(id: string): HostSession | undefined {
    return this.#owners.get(id);
  }

  async get(id: string): Promise<HostSession | undefined> {
    return this.known(id) ?? this.find(id);
  }

  /** From each subagent's session to the one to wake. */
  wakeTargets(): Map<string, string> {
    return new Map([...this.#owners].flatMap(([id, owner]) => (id === owner.id ? [] : [[id, owner.id]])));
  }

  async #lookUp(id: string): Promise<HostSession | undefined> {
    const session = await this.#read(id);
    const above = session?.parent === undefined ? undefined : await this.#lookUp(session.parent);
    // A role's subagent may have inherited its record.
    return above && session && (above.role || !this.#isRole(session)) ? above : session;
  }
}
