/** Each call of a listener makes a driver read the turn again, so a fast turn's steps cause only one in this time. */
const DEBOUNCE_MS = 400;

/** Tells a driver when a turn may have changed, and keeps the time of each running turn's latest output. */
export class Activity {
  readonly #listeners = new Set<() => void>();
  readonly #lastOutputAt = new Map<string, number>();
  #debounce: NodeJS.Timeout | undefined;

  watch(listener: () => void): () => void {
    this.#listeners.add(listener);
    return (): void => void this.#listeners.delete(listener);
  }

  /** A turn may have begun, ended or asked for something. */
  changed(): void {
    clearTimeout(this.#debounce);
    this.#debounce = undefined;
    for (const listener of this.#listeners) listener();
  }

  /** A step of a turn has ended. */
  stepEnded(session: string): void {
    if (this.#lastOutputAt.has(session)) this.#debounce ??= setTimeout(() => this.changed(), DEBOUNCE_MS).unref();
  }

  /** The provider has sent something. Neither version stores a text before it is whole. */
  gotOutput(session: string): void {
    if (this.#lastOutputAt.has(session)) this.#lastOutputAt.set(session, Date.now());
  }

  /** Begins to track this session, if it has not yet. Returns the time of its latest output, or 0. */
  follow(session: string): number {
    const at = this.#lastOutputAt.get(session) ?? 0;
    this.#lastOutputAt.set(session, at);
    return at;
  }

  forget(session: string): void {
    this.#lastOutputAt.delete(session);
  }
}
