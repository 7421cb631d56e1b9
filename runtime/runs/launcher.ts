import type { Effect } from '../../machines/log-definition.ts';
import type { Placement, RunCreated, RunEvent } from '../../machines/run/events.ts';
import type { JobAction } from '../../machines/run/owed.ts';
import { localLauncher } from '../system/local-job.ts';
import type { RunLog } from './store.ts';

export type Launch = Placement & {
  command: readonly string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  timeoutMs?: number;
};

/** One place where jobs run. The `run` machine, the wake and the records are the same for all. */
export type Launcher = {
  /** Refuses what cannot be launched, before anything is written. Returns what the first record must freeze. */
  plan(launch: Launch): Promise<Pick<RunCreated, 'deadline' | 'cluster'>>;
  /**
   * Called once, by the run's creator. What it spawns inherits `supervisor`. It returns the job's id if that is known,
   * and throws only if nothing was started.
   */
  launch(dir: string, launch: Launch, supervisor: number): Promise<string | undefined>;
  /** Asked only of an unfinished run, and often, so it looks no further than this machine. */
  owed(log: RunLog): Effect<RunEvent, JobAction>[];
  perform?(log: RunLog, action: JobAction): Promise<RunEvent | undefined>;
  /** For jobs that a scheduler holds: their end sends no sign, and any machine can reach them. */
  queue?: {
    /** Makes sure that a process watches the jobs of the store in `storeDir`. */
    watch(storeDir: string): void;
    /** Asks about all of these at once. */
    ask(logs: RunLog[]): Promise<void>;
    /** Returns once the scheduler says that the job has ended. */
    cancel(log: RunLog, reason: string): Promise<void>;
  };
};

/** Slurm's is loaded on demand, to keep it out of the start-up of every command. */
export async function launcherFor({ on }: Placement): Promise<Launcher> {
  return on === 'slurm' ? (await import('../system/slurm/launcher.ts')).slurmLauncher : localLauncher;
}
