import { join, resolve } from 'node:path';
import type { RunCreated } from '../../machines/run/events.ts';
import { type RunLogEvent, type RunState, runDefinition } from '../../machines/run/log.ts';
import { LmasError } from '../errors.ts';
import { EventLog, LOG_FILE } from '../log/event-log.ts';
import { matchId } from '../log/ids.ts';
import { LogStore } from '../log/store.ts';
import type { Project } from '../ports/project.ts';
import type { World } from '../ports/world.ts';

export type RunLog = EventLog<RunCreated, RunLogEvent, RunState>;
export type RunStore = LogStore<RunCreated, RunLogEvent, RunState>;

export function runStore(project: Project): RunStore {
  return new LogStore(project.world, runDefinition, project.stateDir);
}

/** A folder of runs that the user named, outside any project's state folder. */
export function runStoreAt(world: World, dir: string): RunStore {
  return new LogStore(world, runDefinition, dir, dir);
}

/** `typed` is a run's folder, its id, or as much of the id as is unique. */
export function findRun(store: RunStore, typed: string): RunLog {
  const { world } = store;
  const hasLog = (dir: string): boolean => world.store.exists(join(dir, LOG_FILE));
  const folder = hasLog(resolve(typed)) && world.store.resolve(resolve(typed));
  if (folder) return new EventLog(world, runDefinition, folder);
  const id = hasLog(join(store.dir, typed)) ? typed : matchId(typed, store.ids());
  if (id !== undefined) return store.open(id);
  throw new LmasError(`There is no run "${typed}" in ${store.dir}.`, "See `lmas list`, or give the run's folder.");
}
