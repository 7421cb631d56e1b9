import { LmasError } from '../errors.ts';
import { localTime } from '../time.ts';

export const SERIALS = 32_768;

const PARTS = /_(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)([+-]\d\d)(\d\d)_(?:(\d+)_(\d+))?/;

/** `<prefix>_20260701T134510+0900_<pid>_<0..32767>`: two processes never make the same one. */
export function logId(prefix: string, now: number, pid: number, serial: number): string {
  return `${prefix}_${localTime(now).replace(/-(?=.*T)|:/g, '')}_${pid}_${serial % SERIALS}`;
}

/** Oldest first. Sorting the text would fail where two ids have different UTC offsets. */
export function inCreationOrder(ids: readonly string[]): string[] {
  return ids
    .map(readId)
    .sort((a, b) => a.at - b.at || a.pid - b.pid || a.serial - b.serial)
    .map(({ id }) => id);
}

function readId(id: string): { id: string; at: number; pid: number; serial: number } {
  const [, year, month, day, hour, minute, second, zoneHours, zoneMinutes, pid = 0, serial = 0] = PARTS.exec(id) ?? [];
  const at = Date.parse(`${year}-${month}-${day}T${hour}:${minute}:${second}${zoneHours}:${zoneMinutes}`) || 0;
  return { id, at, pid: Number(pid), serial: Number(serial) };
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
