import type { RunRow } from '../../runtime/runs/list.ts';
import { elapsedMs } from '../../runtime/runs/view.ts';
import { oneLine } from '../../runtime/text.ts';

const COLUMNS = ['run_id', 'status', 'exit_code', 'elapsed_seconds', 'command', 'run_dir'] as const;

export type ListedRun = Record<(typeof COLUMNS)[number], string | number | null>;

export function listedRun(row: RunRow): ListedRun {
  const elapsed = elapsedOf(row);
  return {
    run_id: row.id,
    status: row.status,
    exit_code: row.exitCode ?? null,
    elapsed_seconds: elapsed === undefined ? null : Math.floor(elapsed / 1000),
    command: row.command,
    run_dir: row.dir,
  };
}

export function tabSeparatedRuns(runs: ListedRun[]): string {
  const lines = runs.map((run) =>
    COLUMNS.map((column) => oneLine(String(run[column] ?? '')).replaceAll('\t', ' ')).join('\t'),
  );
  return [COLUMNS.join('\t'), ...lines].join('\n');
}

/** A quoted command as a person would have typed it, for places where it is only read. */
export function displayCommand(quoted: string): string {
  const script = /^'[^']*\b(?:ba|z|da|k)?sh' (?:'--norc' )?'-[le]?c' '(.*?)'?$/s.exec(quoted)?.[1];
  return script?.replaceAll(String.raw`'\''`, "'") ?? quoted.replace(/(?<=^| )'([\w@%+=:,./-]+)'(?= |$)/g, '$1');
}

export function elapsedOf({ startedAt, endedAt }: RunRow): number | undefined {
  return startedAt === undefined ? undefined : elapsedMs({ startedAt, endedAt, seenAt: Date.now() });
}
