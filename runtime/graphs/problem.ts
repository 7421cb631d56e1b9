import { closest, distance } from 'fastest-levenshtein';
import { clip, oneLine } from '../text.ts';

export type Severity = 'error' | 'warning';

/** A message is whole sentences: what is wrong, then the fix. */
export type Problem = { severity: Severity; line: number; column: number; message: string };

export type Path = readonly PropertyKey[];

/** A problem that is known by its place in the data. It lies in the value there, or with `inKey` in the key. */
export type Finding = { severity: Severity; path: Path; inKey?: boolean; message: string };

/** The form that editors and terminals turn into a link. */
export function formatProblem(file: string, { severity, line, column, message }: Problem): string {
  return oneLine(`${file}:${line}:${column}: ${severity}: ${message}`);
}

export function isError({ severity }: { severity: Severity }): boolean {
  return severity === 'error';
}

/** The user's text in a message, with what cannot be seen spelled out. */
export function quoted(text: string): string {
  const spell = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return JSON.stringify(clip(text, 60)).replace(/[^\P{Z} ]|\p{C}/gu, spell);
}

/** The name of which `typed` is most likely a misspelling, if any is close. */
export function nearest(typed: string, names: readonly string[]): string | undefined {
  const plain = clip(typed, 200).toLowerCase();
  const candidates = names.map((name) => name.toLowerCase());
  if (candidates.length === 0) return undefined;
  const best = closest(plain, candidates);
  const isClose = distance(plain, best) <= Math.max(2, best.length / 3);
  const isPart = (name: string): boolean =>
    Math.min(name.length, plain.length) > 2 && (name.includes(plain) || plain.includes(name));
  return names[isClose ? candidates.indexOf(best) : candidates.findIndex(isPart)];
}
