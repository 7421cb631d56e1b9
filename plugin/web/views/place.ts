import { join } from 'node:path';
import { LmasError } from '../../../runtime/errors.ts';
import { ADOPTION_FILE, LOG_FILE } from '../../../runtime/log/event-log.ts';
import type { AnyLog } from '../../../runtime/log/store.ts';
import type { LoopLog } from '../../../runtime/loops/store.ts';
import type { Project } from '../../../runtime/ports/project.ts';
import { stateFolderKey } from '../../../runtime/system/known-projects.ts';
import { nameOf } from '../../commands/projects.ts';
import { archivedStores, type WorkStore, workStores } from '../../commands/work.ts';
import type { ProjectName, WorkKind } from '../../render/overview-rows.ts';

/** `project` is the key of one of `projects`. */
export type ViewRequest = {
  projects: Project[];
  project?: string;
  id?: string;
  node?: string;
  kind?: WorkKind;
  file?: string;
  at?: number;
};

/** Where a log is. */
export type Place = { project: Project; logs: WorkStore; kind: WorkKind; id: string; dir: string; isArchived: boolean };

export type LogFolder = Pick<Place, 'project' | 'dir'>;

/** What every page of a log begins with. `readOnly` says why lmas does not act on it. */
export type Heading = {
  project: ProjectName;
  kind: WorkKind;
  id: string;
  isArchived: boolean;
  readOnly?: { kind: string; reason: string };
};

type LogFacts = Pick<AnyLog, 'id' | 'isReadable' | 'readOnly'>;

/** One name in a folder, so that an address can reach nothing outside a store. */
const LOG_ID = /^\w[\w+.-]*$/;
const KEPT_MS = 10_000;

const kept = new Map<string, { value: unknown; size: number; changedAt: number; expiry: NodeJS.Timeout }>();

export function projectWithKey(projects: Project[], key: string | undefined): Project | undefined {
  return projects.find(({ stateDir }) => stateFolderKey(stateDir) === key);
}

export function requireProject({ projects, project: key }: ViewRequest): Project {
  const project = projectWithKey(projects, key);
  if (project) return project;
  throw new LmasError('There is no such project.', 'It may have been moved or deleted.');
}

export function placesIn(project: Project): Omit<Place, 'id' | 'dir'>[] {
  const within = (stores: WorkStore[], isArchived: boolean): ReturnType<typeof placesIn> =>
    stores.map((logs) => ({ project, logs, kind: logs.store.definition.kind, isArchived }));
  return [...within(Object.values(workStores(project)), false), ...within(archivedStores(project), true)];
}

/** The log that a request names, archived or not. With a `kind`, only one of that kind. */
export function findPlace(request: ViewRequest, kind?: WorkKind): Place {
  const project = requireProject(request);
  const { id = '' } = request;
  for (const place of LOG_ID.test(id) ? placesIn(project) : []) {
    const dir = project.world.store.resolve(join(place.logs.store.dir, id));
    if (dir !== undefined && (kind ?? place.kind) === place.kind) return { ...place, id, dir };
  }
  throw new LmasError(`There is no ${kind ?? 'log'} ${id} in ${project.root}.`, 'It may have been pruned.');
}

/**
 * What `open` made of a log, kept while some page goes on asking for it, since a replay can take a second.
 * It is made anew if the log has changed without growing.
 */
export function keptOpen<Value>({ project, dir }: LogFolder, purpose: string, open: () => Value): Value {
  const { store } = project.world;
  const key = keyOf({ project, dir }, purpose);
  const { size = 0, changedAt = 0 } = store.stat(join(dir, LOG_FILE)) ?? {};
  const before = kept.get(key);
  clearTimeout(before?.expiry);
  const isUntouched = size === before?.size && changedAt === before.changedAt;
  const value = before && (isUntouched || size > before.size) ? (before.value as Value) : open();
  kept.set(key, { value, size, changedAt, expiry: setTimeout(() => kept.delete(key), KEPT_MS) });
  return value;
}

export function isKeptOpen(folder: LogFolder, purpose: string): boolean {
  return kept.has(keyOf(folder, purpose));
}

function keyOf({ project, dir }: LogFolder, purpose: string): string {
  return [purpose, dir, project.world.store.exists(join(dir, ADOPTION_FILE))].join('\n');
}

export function headingOf({ project, kind, id, isArchived }: Place, { readOnly }: LogFacts): Heading {
  const archived = { kind: 'archived', reason: '`lmas loop cleanup` has archived it' };
  const isSound = readOnly?.kind !== 'damaged' && readOnly?.kind !== 'newer';
  return { project: nameOf(project), kind, id, isArchived, readOnly: isArchived && isSound ? archived : readOnly };
}

export function requireReadable<Log extends LogFacts>(log: Log): Log {
  if (log.isReadable) return log;
  const why = log.readOnly?.reason ?? 'it holds no record';
  throw new LmasError(`The log of ${log.id} cannot be read: ${why}.`, '`lmas loop cleanup` archives it.');
}

/** Several working trees may share a state folder. The root in a read-only log is not trusted. */
export function projectOfLoop({ project }: Place, log: LoopLog): Project {
  return log.isReadable && !log.readOnly ? { ...project, root: log.state.opening.root } : project;
}
