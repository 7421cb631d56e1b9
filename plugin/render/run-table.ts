import type { RunRow } from '../../runtime/runs/list.ts';
import { formatDuration } from '../../runtime/time.ts';
import { displayCommand, elapsedOf } from './run-list.ts';
import { table } from './table.ts';

export function runTable(rows: RunRow[], width: number): string {
  if (rows.length === 0) return 'No runs yet. Start one with `lmas start -- COMMAND`.';
  const cells = rows.map((row) => {
    const elapsed = elapsedOf(row);
    const time = elapsed === undefined ? '' : formatDuration(elapsed);
    return [row.id, row.status, String(row.exitCode ?? ''), time, displayCommand(row.command)];
  });
  return table([['RUN', 'STATUS', 'EXIT', 'TIME', 'COMMAND'], ...cells], width);
}
