import type { Effect } from '../../machines/log-definition.ts';
import type { Placement, RunCreated, RunEvent } from '../../machines/run/events.ts';
import type { RunState } from '../../machines/run/log.ts';
import type { JobAction, JobObservation } from '../../machines/run/owed.ts';

/** The machine's processes. `dir` is always a run's folder. */
export type Jobs = {
  newToken(): LivenessToken;
  isAlive(token: string | undefined): boolean;
  /** Where a shell with this environment would find the program. */
  findProgram(name: string, env: NodeJS.ProcessEnv): string | undefined;
  /** Lays out a new run's folder, before its log exists. */
  prepare(dir: string): Supervision;
  launcher(placement: Placement): Promise<Launcher>;
  /** What can be seen of a local job. */
  observe(dir: string): JobObservation;
  /** Starts a process that calls `watchRun`, unless the run has one. A local job's exit starts one too. */
  ensureWatcher(dir: string): void;
  /** Whether a process was left watching the scheduler for the runs in `storeDir`. It may have been killed since. */
  hasQueueWatcher(storeDir: string): boolean;
};

/** What a claim in a log names: a token that is alive for as long as its process, or plugin instance, is. */
export type LivenessToken = {
  readonly token: string;
  /** Makes the token alive, and returns it. Call it before the token is written anywhere. */
  announce(): string;
  withdraw(): void;
};

/**
 * Makes a run count as supervised until it is released, or its process dies. The job's own supervisor inherits
 * `descriptor`, so a run that is seen without one was never launched, or has lost it.
 */
export type Supervision = { descriptor: number; release(): void };

export type Launch = Placement & {
  command: readonly string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  timeoutMs?: number;
  /** Its end must be reported, and no process follows it that would notice if its supervisor were killed. */
  isUnattended?: boolean;
  /** The caller follows the run to its end, so a watcher is started only if the caller has not finished it soon after. */
  isFollowed?: boolean;
};

/** As much of a run's log as a launcher needs. */
export type Run = {
  readonly id: string;
  readonly dir: string;
  readonly state: RunState;
  refresh(): Run;
};

/** One place where jobs run. The `run` machine, the wake and the records are the same for all. */
export type Launcher = {
  /** Refuses what cannot be launched, before anything is written. Returns what the first record must freeze. */
  plan(launch: Launch): Promise<Pick<RunCreated, 'deadline' | 'cluster'>>;
  /** Called once, by the run's creator. Returns the job's id if that is known, and throws only if nothing was started. */
  launch(dir: string, launch: Launch, supervision: Supervision): Promise<string | undefined>;
  /** Asked only of an unfinished run, and often, so it looks no further than this machine. */
  owed(run: Run): Effect<RunEvent, JobAction>[];
  perform?(run: Run, action: JobAction): Promise<RunEvent | undefined>;
  /** Frees what an ended run still holds. Safe to repeat. */
  release?(run: Run): void;
  /** For jobs that a scheduler holds: their end sends no sign, and any machine can reach them. */
  queue?: {
    /** Makes sure that a process watches the jobs of the store in `storeDir`. */
    watch(storeDir: string): void;
    /** Asks about all of these at once. */
    ask(runs: Run[]): Promise<void>;
    /** Returns once the scheduler says that the job has ended. */
    cancel(run: Run, reason: string): Promise<void>;
  };
};
