import { LmasError } from '../errors.ts';
import { localTime } from '../time.ts';

const TIME = /_(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)([+-]\d\d)(\d\d)_/;

/** `<prefix>_20260701T134510+0900_<pid>_<0..32767>`: two processes never make the same one. */
export function logId(prefix: string, now: number, pid: number, random: number): string {
  return `${prefix}_${localTime(now).replace(/-(?=.*T)|:/g, '')}_${pid}_${random}`;
}

/** Oldest first, to the second. Sorting the text would fail where two ids have different UTC offsets. */
export function inCreationOrder(ids: readonly string[]): string[] {
  return ids
    .map((id) => ({ id, at: createdAt(id) }))
    .sort((a, b) => a.at - b.at)
    .map(({ id }) => id);
}

function createdAt(id: string): number {
  const [, year, month, day, hour, minute, second, zoneHours, zoneMinutes] = TIME.exec(id) ?? [];
  return Date.parse(`${year}-${month}-${day}T${hour}:${minute}:${second}${zoneHours}:${zoneMinutes}`) || 0;
}

/** The id that equals `typed`, or else the only one that begins or ends with it. Undefined if there is none. */
export function matchId(typed: string, ids: readonly string[]): string | undefined {
  if (ids.includes(typed)) return typed;
  const matches = ids.filter((id) => typed !== '' && (id.startsWith(typed) || id.endsWith(`_${typed}`)));
  if (matches.length <= 1) return matches[0];
  throw new LmasError(
    `"${typed}" fits ${matches.length} ids, such as ${matches.slice(-2).join(' and ')}.`,
    'Type more of the one you mean.',
  );
}
