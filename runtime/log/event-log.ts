import { basename, join } from 'node:path';
import type { Dated, LogDefinition, Typed } from '../../machines/log-definition.ts';
import { errorCode, LmasError } from '../errors.ts';
import { parseJson } from '../json.ts';
import type { World } from '../ports/world.ts';
import { frameRecord, type Line, splitRecords } from './framing.ts';
import {
  damaged,
  Envelope,
  envelope,
  FORMAT,
  Header,
  type LogRecord,
  nextStepFor,
  type ReadOnlyReason,
  whyNewer,
  writeAs,
} from './records.ts';
import { foldersIn, type Relocate, relocation, withFoldersMoved } from './relocation.ts';

export { FORMAT, type ReadOnlyReason, writeAs };

export const LOG_FILE = 'events.jsonl';
/** `lmas adopt` writes the new owner to this file beside the log, which then overrides the owner in the first record. */
export const ADOPTION_FILE = 'owner.json';
const FORMAT_KEY = ',"format":';

export type Step = { record: LogRecord; before: string | undefined; after: string };

/** `through` ends the replay at that `seq`. */
export type ReplayOptions = { through?: number; onStep?: (step: Step) => void };

/** One append-only log and the state that it replays to. Any number of processes may append, with no lock. */
export class EventLog<Opening extends Typed, Event extends Typed, State> {
  readonly world: World;
  readonly definition: LogDefinition<Opening, Event, State>;
  readonly dir: string;
  readonly id: string;
  readonly file: string;
  /** The number of records replayed, which is also the next `seq`. */
  length = 0;
  /** As the first record gave it when it was read. */
  format = 0;
  /** When the latest record was written. */
  updatedAt = 0;
  /** How many records were left unfinished by their writers. */
  torn = 0;
  readOnly: ReadOnlyReason | undefined;
  /** The folder that the log began in, if it has moved since. */
  origin: string | undefined;
  /** Maps a path that was recorded before the project moved to where that is now. */
  relocate: Relocate = (path) => path;
  #state: State | undefined;
  #offset = 0;
  #unterminated = false;
  readonly #options: ReplayOptions;

  /** Replays the log in `dir`. It need not exist, or be whole: see `isReadable` and `readOnly`. */
  constructor(
    world: World,
    definition: LogDefinition<Opening, Event, State>,
    dir: string,
    options: ReplayOptions = {},
  ) {
    this.world = world;
    this.definition = definition;
    this.dir = dir;
    this.id = basename(dir);
    this.file = join(dir, LOG_FILE);
    this.#options = options;
    this.refresh();
  }

  /** Starts a log in the existing folder `dir`. */
  static create<O extends Typed, E extends Typed, S>(
    world: World,
    definition: LogDefinition<O, E, S>,
    dir: string,
    opening: NoInfer<O>,
    format: number = definition.formatOf(opening),
  ): EventLog<O, E, S> {
    const first = {
      ...envelope(world, 0, opening),
      format,
      owner: world.store.claim(dir),
      ...definition.Opening.parse(opening),
    };
    world.store.append(join(dir, LOG_FILE), frameRecord(first), { create: true });
    return new EventLog(world, definition, dir);
  }

  get exists(): boolean {
    return this.world.store.exists(this.file);
  }

  /** Whether the first record could be read, so that there is a `state`. */
  get isReadable(): boolean {
    return this.#state !== undefined;
  }

  /** Whether it is readable, and nothing can be owed any more. */
  get isFinished(): boolean {
    return this.#state !== undefined && this.definition.isFinished(this.#state);
  }

  /** Whether the file ends in part of a record: torn, or being written right now. */
  get endsUnterminated(): boolean {
    return this.#unterminated;
  }

  /** The state as of the last `refresh`. For a damaged log, the state just before the damage. */
  get state(): State {
    if (this.#state === undefined) throw this.#refusal();
    return this.#state;
  }

  /** Replays what has been appended since the last look. */
  refresh(): this {
    this.#replayNew();
    return this;
  }

  /**
   * Appends `event` as the record after the ones replayed so far. False if another writer got there first:
   * the state now holds their record, and the caller decides again.
   */
  tryAppend(event: Event): boolean {
    this.assertOurs();
    // Parsed before it is written, so that our own mistake cannot damage the log.
    const record = { ...envelope(this.world, this.length, event), ...this.definition.Event.parse(event) };
    if (!this.definition.accepts(this.state, record)) {
      throw new LmasError(
        `"${event.type}" cannot happen to ${this.definition.kind} ${this.id} in state "${this.definition.describe(this.state, event)}".`,
        `Nothing was changed. See \`lmas log ${this.id}\`.`,
      );
    }
    this.world.store.append(this.file, frameRecord(record));
    return this.#replayNew().includes(record.id);
  }

  /** Appends what `decide` makes of the latest state, if anything, and says whether it did. */
  append(decide: (state: State) => Event | undefined): boolean {
    for (;;) {
      const event = decide(this.refresh().state);
      if (event === undefined) return false;
      if (this.tryAppend(event)) return true;
    }
  }

  /** Appends `event` unless the latest state no longer accepts it. */
  offer(event: Event): boolean {
    return this.append((state) =>
      this.definition.accepts(state, { ...event, at: this.world.clock.now() }) ? event : undefined,
    );
  }

  /**
   * Raises the format in the first record, after which an older lmas leaves the log alone. Call it before appending an
   * event that the log's format lacks, and only when no older lmas is at work on the log.
   */
  migrate(): void {
    this.assertOurs();
    if (this.format === FORMAT) return;
    const { store } = this.world;
    // The first match is the header's: only the envelope comes before it.
    const digit = (store.read(this.file)?.indexOf(FORMAT_KEY) ?? 0) + FORMAT_KEY.length;
    store.setByte(this.file, digit, String(FORMAT).charCodeAt(0));
    this.format = FORMAT;
  }

  assertOurs(): void {
    if (this.readOnly || !this.isReadable) throw this.#refusal();
  }

  /** Returns the ids of the records that took effect. */
  #replayNew(): string[] {
    if (this.readOnly?.kind === 'damaged' || this.readOnly?.kind === 'newer') return [];
    const bytes = this.#readNew() ?? Buffer.alloc(0);
    const { lines, length } = splitRecords(bytes);
    this.#offset += length;
    this.#unterminated = length < bytes.length;
    const applied: string[] = [];
    for (const line of lines) {
      if (this.length > (this.#options.through ?? Infinity)) break;
      const outcome = this.#replayLine(line);
      if (typeof outcome === 'string') applied.push(outcome);
      else if (outcome) {
        this.readOnly = outcome;
        break;
      }
    }
    return applied;
  }

  #readNew(): Buffer | undefined {
    try {
      return this.world.store.read(this.file, this.#offset);
    } catch (error) {
      if (errorCode(error) !== 'EACCES') throw error;
      this.readOnly = damaged('this user may not read it');
      return undefined;
    }
  }

  /** The record's id if it took effect, nothing if it lost a race for its `seq`, or why replay must stop. */
  #replayLine({ json, followsTear }: Line): string | ReadOnlyReason | undefined {
    if (followsTear) this.torn += 1;
    const record = parseJson(Envelope, json);
    if (!record) return damaged(`record ${this.length} does not parse`);
    if (record.seq < this.length) return undefined;
    if (record.seq > this.length) return damaged(`record ${this.length} is missing`);
    const fault =
      whyNewer(record) ?? (this.#state === undefined ? this.#open(record) : this.#apply(this.#state, record));
    if (fault) return fault;
    this.length += 1;
    this.updatedAt = record.at;
    return record.id;
  }

  #open(record: LogRecord): ReadOnlyReason | undefined {
    const { world, definition, dir } = this;
    const header = Header.safeParse(record).data;
    const ownership = header && world.store.ownership(dir, { ...header, at: record.at, folders: foldersIn(record) });
    this.origin = ownership?.origin;
    if (ownership?.origin) this.relocate = relocation(world, ownership.origin, dir);
    const opening = definition.Opening.safeParse(withFoldersMoved(record, this.relocate));
    if (!header || !opening.success) return damaged(`record 0 does not open a ${definition.kind}`);
    this.#state = definition.open({ ...opening.data, at: record.at });
    this.format = header.format;
    this.readOnly = ownership?.mismatch;
    this.#options.onStep?.({ record, before: undefined, after: this.definition.describe(this.#state) });
    return undefined;
  }

  #apply(state: State, record: LogRecord): ReadOnlyReason | undefined {
    const parsed = this.definition.Event.safeParse(record);
    if (!parsed.success) return damaged(`record ${record.seq} is not a valid "${record.type}"`);
    const event: Dated<Event> = { ...parsed.data, at: record.at };
    if (!this.definition.accepts(state, event)) {
      const where = this.definition.describe(state, event);
      return damaged(`record ${record.seq} is "${record.type}", which cannot happen in state "${where}"`);
    }
    const { onStep } = this.#options;
    const before = onStep && this.definition.describe(state, event);
    this.#state = this.definition.apply(state, event);
    onStep?.({ record, before, after: this.definition.describe(this.#state, event) });
    return undefined;
  }

  #refusal(): LmasError {
    const why = this.readOnly ?? damaged('it holds no record');
    return new LmasError(`Cannot act on ${this.file}: ${why.reason}.`, nextStepFor(why, this.id));
  }
}
