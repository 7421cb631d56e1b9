import { stripVTControlCharacters } from 'node:util';

/** Most text is printable ASCII, and can skip the slower checks. */
const PLAIN_ASCII = /^[ -~]*$/;
const CONTROLS = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;
const LINE_BREAKS = /[\r\n\v\f\u0085\u2028\u2029]/g;

/** Text that cannot move the cursor, recolour or reorder a terminal. Lines and tabs stay. */
export function printable(text: string): string {
  if (PLAIN_ASCII.test(text)) return text;
  return stripVTControlCharacters(text).replaceAll('\r\n', '\n').replace(LINE_BREAKS, '\n').replace(CONTROLS, '');
}

/** Printable text that cannot start a new line, and so cannot forge a field or a row. */
export function oneLine(text: string): string {
  return PLAIN_ASCII.test(text) ? text : printable(text.replace(LINE_BREAKS, ' '));
}

/** At most `length` characters, the last of them an ellipsis if any were cut. */
export function clip(text: string, length: number): string {
  const characters = Array.from(text.slice(0, 2 * length + 1));
  return characters.length > length ? `${characters.slice(0, length - 1).join('')}…` : text;
}

export function firstLine(text: string): string {
  return clip(oneLine(text.split('\n', 1)[0] ?? ''), 300);
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Someone else's text inside a prompt. Every line is marked, so none can pass for one of ours. */
export function quoteLines(text: string): string {
  return printable(text).trimEnd().replace(/^/gm, '| ');
}

/** Words as a POSIX shell would read them back. */
export function shellQuote(words: readonly string[]): string {
  return words.map((word) => `'${word.replaceAll("'", String.raw`'\''`)}'`).join(' ');
}

/** One word for a command that a person will copy: quoted only if it has to be. */
export function shellWord(word: string): string {
  return /^[\w./][\w@%+=:,./-]*$/.test(word) ? word : shellQuote([word]);
}

type Part = string | false | undefined;

/** One part on each line, without the empty ones. */
export function joinLines(...parts: Part[]): string {
  return parts.filter(Boolean).join('\n');
}

/** A blank line between the parts, without the empty ones. */
export function paragraphs(...parts: Part[]): string {
  return parts.filter(Boolean).join('\n\n');
}

export function indent(text: string): string {
  return printable(text).trimEnd().replace(/^/gm, '  ');
}
