import { dirname, join, relative } from 'node:path';
import type { LogDefinition, Typed } from '../../machines/log-definition.ts';
import { ifPossible, ifPresent, LmasError } from '../errors.ts';
import type { World } from '../ports/world.ts';
import { ADOPTION_FILE, EventLog, type ReplayOptions } from './event-log.ts';
import { inCreationOrder } from './ids.ts';

/**
 * A file of this name marks the index as complete. Without it, the index is built again from the logs.
 * The name has no dot, so that `rm .unfinished/*` removes it too.
 */
const COMPLETE = 'complete';

export type AnyLog = EventLog<Typed, Typed, unknown>;
export type AnyStore = LogStore<Typed, Typed, unknown>;

/** All the logs of one kind in a project, such as `.lmas/runs/`, with an index of the unfinished ones. */
export class LogStore<Opening extends Typed, Event extends Typed, State> {
  readonly world: World;
  readonly definition: LogDefinition<Opening, Event, State>;
  readonly stateDir: string;
  readonly dir: string;
  /** Holds an empty file for each unfinished log, so that finding them costs the same however many have finished. */
  readonly indexDir: string;

  constructor(
    world: World,
    definition: LogDefinition<Opening, Event, State>,
    stateDir: string,
    dir: string = join(stateDir, `${definition.kind}s`),
  ) {
    this.world = world;
    this.definition = definition;
    this.stateDir = stateDir;
    this.dir = dir;
    this.indexDir = join(dir, '.unfinished');
  }

  /** Oldest first. */
  ids(): string[] {
    return inCreationOrder(listFolder(this.world, this.dir));
  }

  open(id: string, options?: ReplayOptions): EventLog<Opening, Event, State> {
    const entry = join(this.dir, id);
    return new EventLog(this.world, this.definition, this.world.store.resolve(entry) ?? entry, options);
  }

  /** Starts a log, or leaves nothing behind. `prepare` writes the side files and returns the first record. */
  create(id: string, prepare: (dir: string) => Opening, format?: number): EventLog<Opening, Event, State> {
    this.#createFolders();
    const dir = join(this.world.store.resolve(this.dir) ?? this.dir, id);
    if (!this.world.store.makeFolder(dir)) throw new LmasError(`${dir} exists already.`, 'Try again.');
    try {
      this.markUnfinished(id);
      return EventLog.create(this.world, this.definition, dir, prepare(dir), format);
    } catch (error) {
      this.remove(id);
      throw error;
    }
  }

  /** Makes the unfinished log in `dir` reachable from this store, if it is kept elsewhere. */
  point(id: string, dir: string): void {
    this.#createFolders();
    const { store } = this.world;
    const here = store.resolve(this.dir) ?? this.dir;
    // Relative within the project, so that the link still holds once the project has moved.
    const target = dir.startsWith(`${dirname(this.stateDir)}/`) ? relative(here, dir) : dir;
    if (!store.exists(join(here, id))) store.link(target, join(here, id));
    this.markUnfinished(id);
  }

  /** Makes a log that was copied here this user's to act on. Only the user may decide that. */
  adopt(id: string): void {
    this.#createFolders();
    const { store } = this.world;
    const dir = join(this.dir, id);
    store.write(join(dir, ADOPTION_FILE), JSON.stringify(store.claim(dir)), { durable: true });
    if (!this.open(id).isFinished) this.markUnfinished(id);
  }

  /** Every unfinished log, and perhaps some that have just finished or are still being created. Writes nothing. */
  unfinishedIds(): string[] {
    if (this.world.store.exists(join(this.indexDir, COMPLETE)))
      return inCreationOrder(listFolder(this.world, this.indexDir).filter((name) => name !== COMPLETE));
    return this.ids().filter((id) => !this.open(id).isFinished);
  }

  /** The readable unfinished logs, read-only ones included. Writes nothing. */
  unfinished(): EventLog<Opening, Event, State>[] {
    return this.unfinishedIds()
      .map((id) => this.open(id))
      .filter((log) => log.isReadable && !log.isFinished);
  }

  /** For a reader that asks again and again: a function that opens each of `unfinishedIds`, and replays it only once. */
  trackUnfinished(): () => EventLog<Opening, Event, State>[] {
    let known = new Map<string, EventLog<Opening, Event, State>>();
    return (): EventLog<Opening, Event, State>[] => {
      const logs = new Map(this.unfinishedIds().map((id) => [id, known.get(id)?.refresh() ?? this.open(id)]));
      known = new Map([...logs].filter(([, log]) => log.isReadable && log.exists));
      return [...logs.values()];
    };
  }

  markUnfinished(id: string): void {
    this.world.store.touch(join(this.indexDir, id));
  }

  /** Call it once the log is finished and the files derived from it are written. */
  markFinished(id: string): void {
    this.world.store.remove(join(this.indexDir, id));
  }

  /** Removes a log. Of a log that lives elsewhere, only the pointer goes. */
  remove(id: string): void {
    // Moved aside first, so that a watcher that is looking at it cannot write into a half-deleted folder.
    const aside = join(this.dir, `.removed-${id}`);
    const { store } = this.world;
    ifPresent(() => store.move(join(this.dir, id), aside));
    store.remove(aside);
    this.markFinished(id);
  }

  /** Restores a deleted index, for a reader that is about to ask for the unfinished logs again and again. */
  ensureIndex(): void {
    if (this.world.store.exists(this.dir) && !this.world.store.exists(join(this.indexDir, COMPLETE)))
      ifPossible(() => this.#rebuildIndex());
  }

  #createFolders(): void {
    this.world.store.makeStateFolder(this.stateDir);
    this.world.store.makeFolder(this.dir);
    this.ensureIndex();
  }

  #rebuildIndex(): void {
    this.world.store.makeFolder(this.indexDir);
    for (const id of [...this.unfinishedIds(), COMPLETE]) this.markUnfinished(id);
  }
}

export function listFolder({ store }: Pick<World, 'store'>, dir: string): string[] {
  return store.list(dir).filter((name) => !name.startsWith('.'));
}
