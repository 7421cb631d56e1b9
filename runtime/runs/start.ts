import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Handoff } from '../../machines/handoff/events.ts';
import { errorCode, explain, LmasError } from '../errors.ts';
import { crashPoint } from '../log/crash-point.ts';
import type { Project } from '../ports/project.ts';
import { writePrivate } from '../system/files.ts';
import { hold, makeFifos } from '../system/process/fifo.ts';
import { existingFolder } from '../system/project.ts';
import { checkWebhook, saveWebhook } from '../system/webhook.ts';
import { environmentDigest } from './job-environment.ts';
import { type Launch, launcherFor } from './launcher.ts';
import { runPaths } from './paths.ts';
import { settleRun } from './settle.ts';
import { type RunLog, type RunStore, runStore } from './store.ts';

const DEFAULT_GRACE_MS = 10_000;
/** Linux takes no longer argument. */
const LONGEST_ARGUMENT_BYTES = 131_071;

export type RunRequest = Launch & {
  /** The project that must be able to find the run. */
  project: Project;
  /** Where the run is stored, if not with the project's own. */
  storedIn?: RunStore;
  /** Choose one, and record it first, to start a command at most once: a run that exists is returned as it is. */
  id?: string;
  /** The format of the loop or review that owns the run, so that no lmas acts on one without the other. */
  format?: number;
  /** A command that is not meant to end. `handoff` then only says whose it is: nobody sleeps on it or is woken. */
  service?: boolean;
  /** Whatever the job leaves running, daemons too, is stopped before the run counts as ended. */
  stopsLeftovers?: boolean;
  graceMs?: number;
  stopSignal?: 'SIGINT';
  artifactsDir?: string;
  metadata?: [string, string][];
  notifyUrl?: string;
  handoff?: Handoff;
  /** Given to the waker, and kept out of the log. */
  wakeSecret?: string;
};

export async function startRun(request: RunRequest): Promise<RunLog> {
  const { project, command, handoff, service, wakeSecret, id = project.world.clock.newLogId('lmas') } = request;
  const store = request.storedIn ?? runStore(project);
  if (request.id !== undefined) {
    const existing = store.open(id);
    if (existing.isReadable || existing.readOnly) return existing;
    // With no first record, nothing was launched.
    store.remove(id);
  }
  const cwd = existingFolder(request.cwd);
  const notifyUrl = request.notifyUrl && checkWebhook(request.notifyUrl);
  checkCommand(command);
  const launch = { ...request, cwd };
  const launcher = await launcherFor(launch);
  const plan = await launcher.plan(launch);

  let supervisor = -1;
  try {
    const log = store.create(
      id,
      (dir) => {
        supervisor = prepareJob(dir);
        if (notifyUrl) saveWebhook(dir, notifyUrl);
        if (wakeSecret && !service) writePrivate(runPaths(dir).wakeSecret, wakeSecret, { durable: true });
        if (handoff) {
          writePrivate(runPaths(dir).environmentDigest, environmentDigest(request.env));
          runStore(project).point(id, dir);
        }
        return {
          type: 'run.created',
          command: [...command],
          cwd,
          on: request.on,
          sbatch: request.sbatch,
          ...plan,
          artifactsDir: request.artifactsDir,
          metadata: request.metadata ?? [],
          graceMs: request.graceMs ?? DEFAULT_GRACE_MS,
          stopSignal: request.stopSignal,
          stopsLeftovers: request.stopsLeftovers,
          notify: Boolean(notifyUrl),
          ...(service ? { service: { session: handoff?.session } } : { handoff }),
        };
      },
      request.format,
    );
    // First, so that a job is followed even if we die while submitting it.
    launcher.queue?.watch(dirname(log.dir));
    crashPoint('before:launch');
    const jobId = await launcher.launch(log.dir, launch, supervisor).catch((error: unknown) => {
      store.remove(id);
      runStore(project).remove(id);
      throw new LmasError(`Cannot launch the command in ${cwd}: ${explain(error)}.`, 'Nothing was started.');
    });
    crashPoint('after:launch');
    try {
      if (jobId) log.offer({ type: 'run.started', jobId });
      await settleRun(log);
    } catch (error) {
      // A job may begin by deleting the state folder. It has started all the same, and must not be started again.
      if (errorCode(error) !== 'ENOENT') throw error;
    }
    return log;
  } finally {
    if (supervisor !== -1) closeSync(supervisor);
  }
}

/**
 * Lays out a new run's folder, and returns a descriptor that stands for its supervisor. Holding it from before the
 * log exists until the shim or sbatch has inherited it means that a launch cut short is seen as such at once.
 */
function prepareJob(dir: string): number {
  const paths = runPaths(dir);
  mkdirSync(join(dir, 'job'), { mode: 0o700 });
  for (const file of [paths.stdout, paths.stderr, paths.watcherLog, paths.adapterLog, paths.jobStatus]) {
    closeSync(openSync(file, 'wx', 0o600));
  }
  makeFifos(paths.supervisorFifo, paths.processesFifo, paths.watcherFifo);
  return hold(paths.supervisorFifo);
}

function checkCommand(command: readonly string[]): void {
  if (command.some((word) => Buffer.byteLength(word) > LONGEST_ARGUMENT_BYTES)) {
    throw new LmasError('The command has an argument of over 128 kB.', 'Put it in a script file, and run that.');
  }
  if (command.some((word) => word.includes('\0'))) {
    throw new LmasError('The command holds a NUL character, which no program can be given.', 'Remove it.');
  }
}
