import { isDeepStrictEqual } from 'node:util';

/**
 * How often the latest of `failures`, the calls since one last succeeded, has been made. Calls that take turns with it
 * do not end the count, but one that was made only once does, since the agent has then tried something new.
 */
export function repeatedFailures(failures: unknown[]): number {
  const times = (call: unknown, among: unknown[]): number =>
    among.filter((other) => isDeepStrictEqual(other, call)).length;
  const latestNew = failures.findLastIndex((call) => times(call, failures) === 1);
  return times(failures.at(-1), failures.slice(Math.max(0, latestNew)));
}
