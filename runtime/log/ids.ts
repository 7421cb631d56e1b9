import { randomInt } from 'node:crypto';
import { LmasError } from '../errors.ts';
import { localTime } from '../time.ts';

/** `<prefix>_20260701T134510+0900_<pid>_<0..32767>`: ids sort by time, and two processes never make the same one. */
export function newLogId(prefix: 'lmas' | 'loop' | 'review'): string {
  const time = localTime(Date.now()).replace(/-(?=.*T)|:/g, '');
  return `${prefix}_${time}_${process.pid}_${randomInt(32768)}`;
}

/** The id that `typed` is, or alone begins or ends. Undefined if there is none. */
export function matchId(typed: string, ids: readonly string[]): string | undefined {
  if (ids.includes(typed)) return typed;
  const matches = ids.filter((id) => typed !== '' && (id.startsWith(typed) || id.endsWith(`_${typed}`)));
  if (matches.length <= 1) return matches[0];
  throw new LmasError(
    `"${typed}" fits ${matches.length} ids, such as ${matches.slice(-2).join(' and ')}.`,
    'Type more of the one you mean.',
  );
}
