import { oneLine, printable } from './text.ts';

/**
 * Someone else's words as one line of Markdown that shows just those words, in a paragraph, a list or a table.
 * A backslash does not stop GitHub from acting on `@name` or `fixes #1`, so an invisible joiner parts those.
 */
export function plain(text: string): string {
  return oneLine(text)
    .trim()
    .replace(/[\\`*[\]<>&~|$#]|(?<![a-z\d])_|_(?![a-z\d])|^[-+=]|(?<=^\d+)[.)]/gi, '\\$&')
    .replace(/[@#](?=\w)/g, '$&&#8288;');
}

/** A name or a hash. In a table, use `plain` for anything that may hold a `|`. */
export function code(text: string): string {
  const line = oneLine(text);
  const ticks = ticksAround(line, 1);
  return ticks.length > 1 ? `${ticks} ${line} ${ticks}` : `\`${line}\``;
}

export function fenced(text: string, language: string): string {
  const ticks = ticksAround(printable(text), 3);
  return `${ticks}${language}\n${printable(text)}\n${ticks}`;
}

/** Items are Markdown, and may run over several lines. Empty for no items. */
export function bullets(items: readonly string[]): string {
  return items.map((item) => `- ${item.replace(/\n(?=.)/g, '\n  ')}`).join('\n');
}

/** Cells are Markdown. Empty for no rows. */
export function grid(head: readonly string[], rows: readonly (readonly string[])[]): string {
  if (rows.length === 0) return '';
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function ticksAround(text: string, least: number): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
}
