import stringWidth from 'string-width';
import { oneLine } from '../../runtime/text.ts';

const GRAPHEMES = new Intl.Segmenter();

/** Aligned columns. Cells are made printable, and a row longer than `width` is cut. */
export function table(rows: readonly (readonly string[])[], width: number = Infinity): string {
  const cells = rows.map((row) => row.map(cell));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, text] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, stringWidth(text));
  }
  const line = (row: string[]): string => row.map((text, column) => padTo(text, widths[column] ?? 0)).join('  ');
  return cells.map((row) => fit(line(row).trimEnd(), width)).join('\n');
}

export function cell(text: string): string {
  return oneLine(text).replaceAll('\t', ' ');
}

export function padTo(text: string, width: number): string {
  return text + ' '.repeat(Math.max(0, width - stringWidth(text)));
}

/** `text` in at most `width` terminal columns. cli-truncate gives one too many when it cuts at a wide character. */
export function fit(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  let kept = '';
  let used = 0;
  for (const { segment } of GRAPHEMES.segment(text)) {
    used += stringWidth(segment);
    if (used >= width) break;
    kept += segment;
  }
  return `${kept}…`;
}
