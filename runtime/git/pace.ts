import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 20;

let sliceEnd = 0;

/**
 * Await this for each file of a long job. Synchronous file calls are several times faster than asynchronous ones, but a
 * long run of them would freeze the host whose event loop we share.
 */
export function pace(): Promise<void> | undefined {
  if (performance.now() < sliceEnd) return undefined;
  return setImmediate().then(() => {
    sliceEnd = performance.now() + SLICE_MS;
  });
}

/** Long synchronous work that yields wherever it may be paused. */
export type Pausable<Result> = Generator<void, Result>;

export async function runPaced<Result>(work: Pausable<Result>): Promise<Result> {
  for (let step = work.next(); ; step = work.next()) {
    if (step.done) return step.value;
    const pause = pace();
    if (pause) await pause;
  }
}

export function runAtOnce<Result>(work: Pausable<Result>): Result {
  for (let step = work.next(); ; step = work.next()) if (step.done) return step.value;
}
