import { isDeepStrictEqual } from 'node:util';
import type { SessionRecord } from './records.ts';
import type { Started } from './start.ts';

/** Short, since the program has read the project's instructions and settings by then. */
const KEPT_MS = 5000;

type Spec = SessionRecord['spec'];

/**
 * A program that is started while a gate runs, for the next executor. That pays only when gates and reviews take
 * seconds, so once one has gone unused, no more are started.
 */
export class Spare {
  #waiting: { spec: Spec; started: Promise<Started | undefined>; timer: NodeJS.Timeout } | undefined;
  #stopped: Promise<void> | undefined;

  constructor(readonly start: (spec: Spec) => Promise<Started>) {}

  prepare(spec: Spec): void {
    if (this.#waiting || this.#stopped) return;
    // If it fails, so will the start that replaces it, and that one reports why.
    const started = this.start(spec).catch(() => undefined);
    this.#waiting = { spec, started, timer: setTimeout(() => this.stop(), KEPT_MS) };
  }

  /** The waiting program, if it was started as `spec` asks. */
  async take(spec: Spec): Promise<Started | undefined> {
    const waiting = this.#waiting;
    if (!waiting || !isDeepStrictEqual(startedWith(waiting.spec), startedWith(spec))) return undefined;
    clearTimeout(waiting.timer);
    this.#waiting = undefined;
    const started = await waiting.started;
    return started?.isRunning() ? started : undefined;
  }

  stop(): Promise<void> {
    const waiting = this.#waiting;
    clearTimeout(waiting?.timer);
    this.#waiting = undefined;
    this.#stopped ??= Promise.resolve(waiting?.started).then((started) => started?.connection.child.stop());
    return this.#stopped;
  }
}

function startedWith({ folder, model, access, isConfined, alsoRead }: Spec): unknown[] {
  return [folder, model.model, model.variant, access, Boolean(isConfined), alsoRead];
}
