import { join } from 'node:path';
import type { Usage } from '../../machines/node/events.ts';
import { addUsage, NO_USAGE } from '../../machines/node/history.ts';
import { LOG_FILE } from '../../runtime/log/event-log.ts';
import { listFolder } from '../../runtime/log/store.ts';
import { loopView } from '../../runtime/loops/store.ts';
import { partOf } from '../../runtime/runs/contents.ts';
import { refreshRuns, settleRun } from '../../runtime/runs/settle.ts';
import type { WorkRow } from '../render/overview-rows.ts';
import { reviewSpending } from '../render/report-review.ts';
import { isOfKind, type Work, type WorkStore } from './work.ts';

/** `paths` are those that change when the rows do. */
export type Recent = { rows: WorkRow[]; paths: string[] };

/** A finished log's row holds until its file changes. An unfinished one is kept open, and read on from where it was. */
type Known = { fingerprint: string; row: WorkRow | undefined; work?: Work };

/** So many of the runs that changed last are looked at in any case, since one that is damaged is in no index. */
const FEWEST_RUNS = 50;
/** The search for the user's own runs, among the gates of loops, ends here. */
const MOST_LOGS = 2000;

/**
 * Returns a function that gives a store's unfinished work, and at least the last `mostEnded` that ended. It replays
 * only those logs, and on later calls only what has changed. It writes nothing, unless it is to `catchUp`.
 */
export function followRecent(logs: WorkStore, mostEnded: number, catchUp: boolean): () => Promise<Recent> {
  const { store } = logs;
  const isRuns = store.definition.kind === 'run';
  const list = followList(logs);
  let known = new Map<string, Known>();

  return async (): Promise<Recent> => {
    const { unfinished, latestFirst } = list();
    const next = new Map<string, Known>();
    const look = async (id: string, work?: Work): Promise<WorkRow | undefined> => {
      const fingerprint = JSON.stringify(statLog(logs, id));
      const before = known.get(id);
      const entry =
        before && !before.work && before.fingerprint === fingerprint
          ? before
          : await read(work ?? logs.open(id), fingerprint);
      return next.set(id, entry).get(id)?.row;
    };
    const read = async (work: Work, fingerprint: string): Promise<Known> => {
      const { log } = work;
      const { isFinished } = log.refresh();
      if (catchUp && !isFinished && isOfKind(log, 'run')) await settleRun(log);
      const row = isRuns && !log.isReadable && !log.readOnly ? undefined : await rowOf(work, catchUp);
      return { fingerprint, row: row?.partOf ? undefined : row, work: isFinished ? undefined : work };
    };

    const open = unfinished.map((id) => [id, known.get(id)?.work ?? logs.open(id)] as const);
    if (catchUp) await refreshRuns(open.map(([, { log }]) => log).filter((log) => isOfKind(log, 'run')));
    for (const [id, work] of open) await look(id, work);
    let ended = 0;
    for (const [index, id] of latestFirst.slice(0, MOST_LOGS).entries()) {
      if (ended >= mostEnded && (!isRuns || index >= FEWEST_RUNS)) break;
      if (!next.has(id) && (await look(id, known.get(id)?.work))?.phase === 'ended') ended += 1;
    }
    known = next;
    const shown = [...known].flatMap(([id, { row }]) => (row ? { id, row } : []));
    return {
      rows: shown.map(({ row }) => row),
      paths: [store.indexDir, ...shown.flatMap(({ id, row }) => (row.phase === 'ended' ? [] : logFile(logs, id)))],
    };
  };
}

export async function rowOf({ log, status: statusOf }: Work, catchUp = false): Promise<WorkRow> {
  const row = { ...(await statusOf({ catchUp })), kind: log.definition.kind };
  if (!log.isReadable) return row;
  if (isOfKind(log, 'run')) return { ...row, partOf: partOf(log) };
  if (isOfKind(log, 'review')) return { ...row, ...reviewSpending(log.state).reduce<Usage>(addUsage, NO_USAGE) };
  if (!isOfKind(log, 'loop')) return row;
  const view = loopView(log);
  const nodes: WorkRow['nodes'] = {};
  for (const { status } of view.nodes) nodes[status] = (nodes[status] ?? 0) + 1;
  const goal = log.state.opening.graph.goal.description || undefined;
  return { ...row, tokens: view.tokens, cost: view.cost, goal, nodes };
}

/** The ids in a store, which are listed again only when its folder or its index has changed. */
function followList(logs: WorkStore): () => { unfinished: string[]; latestFirst: string[] } {
  const { store } = logs;
  const { world } = store;
  let times = new Map<string, number>();
  let listed = { fingerprint: '', unfinished: [] as string[], latestFirst: [] as string[] };
  return (): typeof listed => {
    const fingerprint = JSON.stringify([world.store.stat(store.dir), world.store.list(store.indexDir)]);
    if (fingerprint === listed.fingerprint) return listed;
    for (const id of listed.unfinished) times.delete(id);
    times = new Map(listFolder(world, store.dir).map((id) => [id, times.get(id) ?? statLog(logs, id)?.changedAt ?? 0]));
    const latestFirst = [...times].reverse().sort(([, a], [, b]) => b - a);
    listed = { fingerprint, unfinished: store.unfinishedIds(), latestFirst: latestFirst.map(([id]) => id) };
    return listed;
  };
}

function logFile({ store }: WorkStore, id: string): string {
  return join(store.dir, id, LOG_FILE);
}

function statLog(logs: WorkStore, id: string): { size: number; changedAt: number } | undefined {
  return logs.store.world.store.stat(logFile(logs, id));
}
