import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Typed } from '../../machines/log-definition.ts';
import { LmasError } from '../../runtime/errors.ts';
import { type EventLog, LOG_FILE, type ReplayOptions } from '../../runtime/log/event-log.ts';
import { inCreationOrder, matchId } from '../../runtime/log/ids.ts';
import type { AnyLog, AnyStore, LogStore } from '../../runtime/log/store.ts';
import { archiveDir, type LoopLog, loopStore } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { settleReview } from '../../runtime/reviews/settle.ts';
import { type ReviewLog, reviewStore } from '../../runtime/reviews/store.ts';
import { readFacts } from '../../runtime/reviews/view.ts';
import { partOf } from '../../runtime/runs/contents.ts';
import { type RunLog, runStore, runStoreAt } from '../../runtime/runs/store.ts';
import { realWorld } from '../../runtime/system/world.ts';
import {
  loopWorkStatus,
  readOnlyWorkStatus,
  reviewWorkStatus,
  runWorkStatus,
  type WorkStatus,
} from '../render/work-status.ts';
import { openReview } from './review-ports.ts';

/** A run, a loop or a review, for the commands that treat them alike. */
export type Work = {
  log: AnyLog;
  /** Writes nothing, unless asked to `catchUp` with the world first. */
  status(options?: { catchUp: boolean }): Promise<WorkStatus>;
};

export type WorkStore = { store: AnyStore; open(id: string, options?: ReplayOptions): Work };

type LogOf = { run: RunLog; loop: LoopLog; review: ReviewLog };

export function isOfKind<Kind extends keyof LogOf>(log: AnyLog, kind: Kind): log is AnyLog & LogOf[Kind] {
  return log.definition.kind === kind;
}

/** Gives a loop's log if this process has it open already, which spares a long one a second replay. */
export type KeptLoop = (project: Project, id: string) => LoopLog | undefined;

export function workStores(project: Project, keptLoop?: KeptLoop): Record<'runs' | 'loops' | 'reviews', WorkStore> {
  return {
    runs: workStore(runStore(project), (log) => runWorkStatus(log, project)),
    loops: workStore(loopStore(project), loopWorkStatus, (id) => keptLoop?.(project, id)),
    reviews: workStore(reviewStore(project), async (log, catchUp) => {
      if (catchUp) await settleReview(openReview(log));
      return reviewWorkStatus(log, catchUp ? await readFacts(openReview(log)) : undefined);
    }),
  };
}

/** The same stores, as `lmas loop cleanup` keeps them. */
export function archivedStores(project: Project): WorkStore[] {
  return Object.values(workStores({ ...project, stateDir: archiveDir(project) }));
}

/** The work that `typed` names, archived or not, or the run whose folder it is; or else the last that the user began. */
export function findWork(project: Project, typed: string | undefined, options?: ReplayOptions): Work {
  const runsIn = (dir: string): WorkStore =>
    workStore(runStoreAt(realWorld, resolve(dir)), (log) => runWorkStatus(log, project));
  if (typed && basename(typed).startsWith('lmas_') && existsSync(join(typed, LOG_FILE)))
    return runsIn(dirname(typed)).open(basename(typed), options);
  const stores = [...Object.values(workStores(project)), ...archivedStores(project)];
  if (process.env.LMAS_RUNS_DIR) stores.push(runsIn(process.env.LMAS_RUNS_DIR));
  const storeById = new Map(stores.flatMap((logs) => logs.store.ids().map((id) => [id, logs] as const)));
  const ids = [...storeById.keys()];
  const id = typed === undefined ? latestOwn(ids, (each) => storeById.get(each)?.open(each).log) : matchId(typed, ids);
  const work = id === undefined ? undefined : storeById.get(id)?.open(id, options);
  if (work) return work;
  if (typed === undefined)
    throw new LmasError(`There are no logs in ${project.stateDir}.`, 'Start a run, a loop or a review first.');
  throw new LmasError(
    `There is no run, loop or review "${typed}" in ${project.stateDir}.`,
    'See `lmas` or `lmas list`.',
  );
}

/** The last that is not a gate, a review's round or a role's job. */
function latestOwn(ids: string[], open: (id: string) => AnyLog | undefined): string | undefined {
  const inOrder = inCreationOrder(ids);
  const isStep = (log: AnyLog | undefined): boolean => {
    if (!log?.isReadable || !isOfKind(log, 'run')) return false;
    // Only a run that a loop or a review owns has a format above 1.
    if (log.format > 1 || partOf(log) !== undefined) return true;
    // 0.1.0 left no mark on a role's job, so only its session tells.
    const { handoff } = log.state.created;
    return (
      handoff !== undefined && hasSession(open(inOrder.findLast((id) => id.startsWith('loop_')) ?? ''), handoff.session)
    );
  };
  return inOrder.findLast((id) => !isStep(open(id))) ?? ids.at(-1);
}

function hasSession(log: AnyLog | undefined, wanted: string): boolean {
  if (!log?.isReadable || !isOfKind(log, 'loop')) return false;
  const attempts = [...log.state.nodes.values()].flatMap((node) => node.attempts);
  return attempts.some(({ sessions }) => sessions.some(({ session }) => session === wanted));
}

function workStore<Opening extends Typed, Event extends Typed, State>(
  store: LogStore<Opening, Event, State>,
  statusOf: (log: EventLog<Opening, Event, State>, catchUp: boolean) => WorkStatus | Promise<WorkStatus>,
  ifOpen?: (id: string) => EventLog<Opening, Event, State> | undefined,
): WorkStore {
  return {
    store,
    open(id, options): Work {
      const log = (!options && ifOpen?.(id)) || store.open(id, options);
      const describe = async ({ catchUp = false } = {}): Promise<WorkStatus> => {
        const own = log.isReadable ? await statusOf(log, catchUp) : undefined;
        return own && !log.readOnly ? own : readOnlyWorkStatus(log, own);
      };
      return { log, status: describe };
    },
  };
}
