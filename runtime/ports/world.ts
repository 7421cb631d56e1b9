import type { Owner } from '../../machines/log-definition.ts';
import type { Jobs } from './jobs.ts';

export type { LivenessToken } from './jobs.ts';

/** All that logs, runs, loops and reviews need of a machine. runtime/system/ is the real one; the simulator fakes it. */
export type World = {
  clock: Clock;
  store: Store;
  jobs: Jobs;
  /** This process's environment. */
  env: NodeJS.ProcessEnv;
  /** Posts plain text, and returns the HTTP status. Its errors leave the URL out, since a URL can be a secret. */
  post(url: string, text: string): Promise<number>;
};

export type Clock = {
  now(): number;
  sleep(ms: number): Promise<void>;
  /** Calls `callback` once, unless the returned function is called first. */
  after(ms: number, callback: () => void): () => void;
  /** A short random text, for records and tokens. */
  newId(): string;
  /** A log's id, which holds the time. */
  newLogId(prefix: 'lmas' | 'loop' | 'review'): string;
};

/** The logs and the files beside them. All that it creates is for the owner only. */
export type Store = {
  /** The bytes from `start` on, or undefined if there is no such file. A negative `start` counts from the end. */
  read(path: string, start?: number): Buffer | undefined;
  /** One write, on the disk when it returns. The file must exist, unless `create` is set: then it must not. */
  append(path: string, bytes: Buffer, options?: { create: boolean }): void;
  /** Changes one byte in place, which no crash can tear and no other writer's append can undo. */
  setByte(path: string, position: number, byte: number): void;
  /** Replaces a file, or a link in its place, in one step. Pass `durable` unless the file can be derived again. */
  write(path: string, text: string, options?: { durable: boolean }): void;
  /** Adds to a diagnostic file, which it creates. What cannot be written is dropped. */
  note(path: string, text: string): void;
  /** Creates an empty file if its folder exists, and leaves an existing one as it is. */
  touch(path: string): void;
  exists(path: string): boolean;
  /** Undefined if the file cannot be reached. */
  stat(path: string): { size: number; changedAt: number } | undefined;
  /** The names in a folder, sorted. A missing folder has none. */
  list(dir: string): string[];
  /** Creates a folder and those above it. False if it was there. */
  makeFolder(dir: string): boolean;
  /** As `makeFolder`, for a project's state folder, which git must leave alone. */
  makeStateFolder(dir: string): void;
  link(target: string, path: string): void;
  /** The path with every link resolved, or undefined if nothing is there. */
  resolve(path: string): string | undefined;
  move(from: string, to: string): void;
  /** Removes a file, a link or a whole folder, if it is there. */
  remove(path: string): void;
  /** Calls `changed` when the file or the folder's list may have changed, until the returned function is called. */
  watch(path: string, changed: () => void): Promise<() => Promise<void>>;
  /** The mark of this user and machine for a new log in `dir`. */
  claim(dir: string): Owner;
  ownership(dir: string, header: LogHeader): Ownership;
};

/** What a log's first record says of where and when it began. `folders` are those of the project that it names. */
export type LogHeader = { owner: Owner; at: number; folders: string[] };

/** `mismatch`: why the log is not this process's to act on. `origin`: the folder it began in, if that is another. */
export type Ownership = { mismatch?: OwnerMismatch; origin?: string };

export type OwnerMismatch = { kind: 'copied' | 'remote'; reason: string };
