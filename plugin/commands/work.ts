import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Typed } from '../../machines/chart.ts';
import { LmasError } from '../../runtime/errors.ts';
import { type EventLog, LOG_FILE, type ReplayOptions } from '../../runtime/log/event-log.ts';
import { inCreationOrder, matchId } from '../../runtime/log/ids.ts';
import type { Project } from '../../runtime/log/project.ts';
import type { Shelf } from '../../runtime/log/shelf.ts';
import { archiveDir, loopShelf } from '../../runtime/loops/shelf.ts';
import { settleReview } from '../../runtime/reviews/settle.ts';
import { reviewShelf } from '../../runtime/reviews/shelf.ts';
import { readFacts } from '../../runtime/reviews/view.ts';
import { runShelf, runShelfAt } from '../../runtime/runs/shelf.ts';
import { inertStanding, loopStanding, reviewStanding, runStanding, type Standing } from '../render/standing.ts';

export type AnyLog = EventLog<Typed, Typed, unknown>;
export type AnyShelf = Shelf<Typed, Typed, unknown>;

/** A run, a loop or a review, for the commands that treat them alike. */
export type Work = {
  log: AnyLog;
  /** Writes nothing, unless asked to `catchUp` with the world first. */
  standing(options?: { catchUp: boolean }): Promise<Standing>;
};

export type WorkShelf = { shelf: AnyShelf; open(id: string, options?: ReplayOptions): Work };

export function workShelves(project: Project): Record<'runs' | 'loops' | 'reviews', WorkShelf> {
  return {
    runs: workShelf(runShelf(project), (log) => runStanding(log, project)),
    loops: workShelf(loopShelf(project), loopStanding),
    reviews: workShelf(reviewShelf(project), async (log, catchUp) => {
      if (catchUp) await settleReview(log);
      return reviewStanding(log, catchUp ? await readFacts(log) : undefined);
    }),
  };
}

/** The same shelves, as `lmas loop cleanup` keeps them. */
export function archivedShelves(project: Project): WorkShelf[] {
  return Object.values(workShelves({ ...project, stateDir: archiveDir(project) }));
}

/** The work that `typed` names, archived or not, or the run whose folder it is; or else the one begun last. */
export function findWork(project: Project, typed: string | undefined, options?: ReplayOptions): Work {
  const runsIn = (dir: string): WorkShelf => workShelf(runShelfAt(resolve(dir)), (log) => runStanding(log, project));
  if (typed && basename(typed).startsWith('lmas_') && existsSync(join(typed, LOG_FILE)))
    return runsIn(dirname(typed)).open(basename(typed), options);
  const shelves = [...Object.values(workShelves(project)), ...archivedShelves(project)];
  if (process.env.LMAS_RUNS_DIR) shelves.push(runsIn(process.env.LMAS_RUNS_DIR));
  const homes = new Map(shelves.flatMap((home) => home.shelf.ids().map((id) => [id, home] as const)));
  const ids = [...homes.keys()];
  const id = typed === undefined ? inCreationOrder(ids).at(-1) : matchId(typed, ids);
  const work = id === undefined ? undefined : homes.get(id)?.open(id, options);
  if (work) return work;
  if (typed === undefined)
    throw new LmasError(`There are no logs in ${project.stateDir}.`, 'Start a run, a loop or a review first.');
  throw new LmasError(
    `There is no run, loop or review "${typed}" in ${project.stateDir}.`,
    'See `lmas` or `lmas list`.',
  );
}

function workShelf<Opening extends Typed, Event extends Typed, State>(
  shelf: Shelf<Opening, Event, State>,
  standing: (log: EventLog<Opening, Event, State>, catchUp: boolean) => Standing | Promise<Standing>,
): WorkShelf {
  return {
    shelf: shelf as unknown as AnyShelf,
    open(id, options): Work {
      const log = shelf.open(id, options);
      const describe = async ({ catchUp = false } = {}): Promise<Standing> => {
        const own = log.isReadable ? await standing(log, catchUp) : undefined;
        return own && !log.inert ? own : inertStanding(log as unknown as AnyLog, own);
      };
      return { log: log as unknown as AnyLog, standing: describe };
    },
  };
}
