import { existsSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type RunLogEvent, type RunState, runChart } from '../../machines/run/chart.ts';
import type { RunCreated } from '../../machines/run/events.ts';
import { LmasError } from '../errors.ts';
import { EventLog, LOG_FILE } from '../log/event-log.ts';
import { matchId } from '../log/ids.ts';
import type { Project } from '../log/project.ts';
import { Shelf } from '../log/shelf.ts';

export type RunLog = EventLog<RunCreated, RunLogEvent, RunState>;
export type RunShelf = Shelf<RunCreated, RunLogEvent, RunState>;

export function runShelf(project: Project): RunShelf {
  return new Shelf(runChart, project.stateDir);
}

/** A folder of runs that the user named, outside any project's state folder. */
export function runShelfAt(dir: string): RunShelf {
  return new Shelf(runChart, dir, dir);
}

/** `typed` is a run's folder, its id, or as much of the id as is unique. */
export function findRun(shelf: RunShelf, typed: string): RunLog {
  if (existsSync(join(resolve(typed), LOG_FILE))) return new EventLog(runChart, realpathSync(typed));
  const id = existsSync(join(shelf.dir, typed, LOG_FILE)) ? typed : matchId(typed, shelf.ids());
  if (id !== undefined) return shelf.open(id);
  throw new LmasError(`There is no run "${typed}" in ${shelf.dir}.`, "See `lmas list`, or give the run's folder.");
}
