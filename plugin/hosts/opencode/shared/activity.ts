/** Each hint makes a driver read the turn again, so those of a fast turn are gathered for this long. */
const GATHER_MS = 400;

/** Turns a host's events into hints for a driver, and into the time at which each running turn was last heard from. */
export class Activity {
  readonly #listeners = new Set<() => void>();
  readonly #heardAt = new Map<string, number>();
  #gathering: NodeJS.Timeout | undefined;

  watch(listener: () => void): () => void {
    this.#listeners.add(listener);
    return (): void => void this.#listeners.delete(listener);
  }

  /** A turn may have begun, ended or asked for something. */
  changed(): void {
    clearTimeout(this.#gathering);
    this.#gathering = undefined;
    for (const listener of this.#listeners) listener();
  }

  /** A step of a turn has ended. */
  stepped(session: string): void {
    if (this.#heardAt.has(session)) this.#gathering ??= setTimeout(() => this.changed(), GATHER_MS).unref();
  }

  /** The provider has sent something. Neither version stores a text before it is whole. */
  heard(session: string): void {
    if (this.#heardAt.has(session)) this.#heardAt.set(session, Date.now());
  }

  /** Begins to listen for this session, if it has not yet. Returns when it was last heard from, or 0. */
  follow(session: string): number {
    const at = this.#heardAt.get(session) ?? 0;
    this.#heardAt.set(session, at);
    return at;
  }

  forget(session: string): void {
    this.#heardAt.delete(session);
  }
}
