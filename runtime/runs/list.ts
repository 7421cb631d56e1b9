import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { ifPresent, parseJson, readText, writePrivate } from '../files.ts';
import { LOG_FILE } from '../log/event-log.ts';
import { clip } from '../text.ts';
import { settleRun } from './settle.ts';
import type { RunShelf } from './shelf.ts';
import { viewRun } from './view.ts';

const RunRow = z.object({
  id: z.string(),
  dir: z.string(),
  status: z.string(),
  command: z.string(),
  startedAt: z.number().optional(),
  endedAt: z.number().optional(),
  exitCode: z.number().optional(),
});
export type RunRow = z.infer<typeof RunRow>;

/** Rows of finished runs, each with the fingerprint of the log that it was made from. */
const Cache = z.object({ dir: z.string(), rows: z.array(z.tuple([z.string(), RunRow])) });

const LONGEST_COMMAND = 96;

/** Every run on the shelf, settled. Replaying a log costs thirty times a `stat`, so finished ones come from a cache. */
export async function listRuns(shelf: RunShelf): Promise<RunRow[]> {
  const cacheFile = join(shelf.dir, '.list.json');
  const cache = parseJson(Cache, readText(cacheFile));
  const cached = new Map(cache?.dir === shelf.dir ? cache.rows : []);
  const kept = new Map<string, RunRow>();
  const rows: RunRow[] = [];
  let isCacheStale = false;

  for (const id of shelf.ids()) {
    const print = fingerprint(shelf, id);
    if (print === undefined) continue;
    const known = cached.get(print);
    const { row, isFinished } = known ? { row: known, isFinished: true } : await replayRow(shelf, id);
    if (row) rows.push(row);
    if (row && isFinished) kept.set(print, row);
    isCacheStale ||= isFinished && !known;
  }

  if (isCacheStale) saveCache(cacheFile, { dir: shelf.dir, rows: [...kept] });
  return rows;
}

function fingerprint(shelf: RunShelf, id: string): string | undefined {
  const stats = ifPresent(() => statSync(`${shelf.dir}/${id}/${LOG_FILE}`));
  return stats && `${id} ${stats.size} ${stats.ctimeMs}`;
}

async function replayRow(shelf: RunShelf, id: string): Promise<{ row?: RunRow; isFinished: boolean }> {
  const log = shelf.open(id);
  const isFinished = log.isReadable && !log.inert && log.chart.isFinished(log.state);
  if (!isFinished) await settleRun(log);
  const unreadable = { damaged: 'DAMAGED', newer: 'NEWER_FORMAT', copied: undefined, remote: undefined };
  const fault = log.inert && unreadable[log.inert.kind];
  if (!log.isReadable) return { row: fault ? { id, dir: log.dir, status: fault, command: '' } : undefined, isFinished };
  const { dir, status, command, startedAt, endedAt, exitCode } = viewRun(log);
  const row = {
    id,
    dir,
    status: fault ?? status,
    command: clip(command, LONGEST_COMMAND),
    startedAt,
    endedAt,
    exitCode,
  };
  return { row, isFinished };
}

function saveCache(file: string, cache: z.infer<typeof Cache>): void {
  try {
    // A cloned project could have put a symlink here, which the write would follow.
    rmSync(file, { force: true });
    writePrivate(file, JSON.stringify(cache));
  } catch {
    // On a full or read-only disk the list is only slower.
  }
}
