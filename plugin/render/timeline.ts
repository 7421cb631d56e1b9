import type { Step } from '../../runtime/log/event-log.ts';
import type { AnyLog } from '../../runtime/log/store.ts';
import { clip, counted, oneLine } from '../../runtime/text.ts';
import { localTime } from '../../runtime/time.ts';
import { cell, fit, padTo } from './table.ts';
import type { WorkStatus } from './work-status.ts';

/** Fixed, so that a line printed later under `--follow` lines up with the earlier ones. */
const WIDTHS = [4, 19, 20, 17];
const ENVELOPE = new Set(['seq', 'id', 'at', 'by', 'type', 'format', 'owner']);
const LONGEST_DETAILS = 200;

export function timelineHead({ definition, id }: AnyLog): string {
  return `${definition.kind} ${oneLine(id)}\n\n${row(['SEQ', 'TIME', 'EVENT', 'WRITTEN BY', 'STATE'])}`;
}

export function timelineStep({ record, before, after }: Step, width: number): string {
  const change = before === undefined || before === after ? after : `${before} → ${after}`;
  const time = localTime(record.at).slice(0, 19).replace('T', ' ');
  const details = Object.entries(record)
    .filter(([key, value]) => !ENVELOPE.has(key) && !(Array.isArray(value) && value.length === 0))
    .map(
      ([key, value]) =>
        `${key}=${/(At|^deadline)$/.test(key) && typeof value === 'number' ? localTime(value) : JSON.stringify(value)}`,
    )
    .join(' ');
  const lines = [row([String(record.seq), time, record.type, record.by, change])];
  if (details) lines.push(`      ${cell(clip(details, LONGEST_DETAILS))}`);
  return lines.map((line) => fit(line, width)).join('\n');
}

export function timelineEnd(log: AnyLog, { status, detail, owed, next }: WorkStatus): string {
  const torn = log.torn + (log.endsUnterminated ? 1 : 0);
  const lines = [
    torn > 0 && `Skipped: ${counted(torn, 'torn record')}, which a writer did not finish and so never acted on.`,
    `Now:  ${status}${detail ? ` (${detail})` : ''}`,
    `Owed: ${owed ?? 'nothing'}`,
    next && (owed || log.readOnly || !log.isReadable) && `Next: ${next}`,
  ];
  return lines.flatMap((line) => (line ? oneLine(line) : [])).join('\n');
}

function row(cells: string[]): string {
  return cells.map((text, column) => padTo(cell(text), WIDTHS[column] ?? 0)).join('  ');
}
