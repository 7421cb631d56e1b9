import { join } from 'node:path';
import * as z from 'zod';
import { ifPossible } from '../errors.ts';
import { parseJson } from '../json.ts';
import { EventLog, LOG_FILE } from '../log/event-log.ts';
import { readText } from '../log/files.ts';
import { clip } from '../text.ts';
import { partOf } from './contents.ts';
import { refreshRuns, settleRun } from './settle.ts';
import type { RunLog, RunStore } from './store.ts';
import { viewRun } from './view.ts';

const RunRow = z.object({
  id: z.string(),
  dir: z.string(),
  status: z.string(),
  command: z.string(),
  startedAt: z.number().optional(),
  endedAt: z.number().optional(),
  exitCode: z.number().optional(),
  partOf: z.string().optional(),
});
export type RunRow = z.infer<typeof RunRow>;

/** Rows of finished runs, each with the fingerprint of the log that it was made from. */
const Cache = z.object({ dir: z.string(), rows: z.array(z.tuple([z.string(), RunRow])) });

const LONGEST_COMMAND = 96;

/** Every run in the store, settled. Replaying a log costs thirty times a `stat`, so finished ones come from a cache. */
export async function listRuns(store: RunStore): Promise<RunRow[]> {
  const cacheFile = join(store.dir, '.list.json');
  const cache = parseJson(Cache, readText(store.world, cacheFile));
  const cached = new Map(cache?.dir === store.dir ? cache.rows : []);
  const kept = new Map<string, RunRow>();
  const rows: RunRow[] = [];
  let isCacheStale = false;

  const entries = store.ids().flatMap((id) => {
    const stats = store.world.store.stat(`${store.dir}/${id}/${LOG_FILE}`);
    const fingerprint = `${id} ${stats?.size} ${stats?.changedAt}`;
    return stats === undefined ? [] : { fingerprint, source: cached.get(fingerprint) ?? store.open(id) };
  });
  await refreshRuns(entries.map(({ source }) => source).filter((source) => source instanceof EventLog));

  for (const { fingerprint, source } of entries) {
    const known = !(source instanceof EventLog);
    const { row, isFinished } = known ? { row: source, isFinished: true } : await settledRow(source);
    if (row) rows.push(row);
    if (row && isFinished) kept.set(fingerprint, row);
    isCacheStale ||= isFinished && !known;
  }

  // On a full or read-only disk the list is only slower.
  if (isCacheStale)
    ifPossible(() => store.world.store.write(cacheFile, JSON.stringify({ dir: store.dir, rows: [...kept] })));
  return rows;
}

async function settledRow(log: RunLog): Promise<{ row?: RunRow; isFinished: boolean }> {
  const { id } = log;
  const isFinished = !log.readOnly && log.isFinished;
  if (!isFinished) await settleRun(log);
  const unreadable = { damaged: 'DAMAGED', newer: 'NEWER_FORMAT', copied: undefined, remote: undefined };
  const fault = log.readOnly && unreadable[log.readOnly.kind];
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
    partOf: partOf(log),
  };
  return { row, isFinished };
}
