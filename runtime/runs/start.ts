import { dirname } from 'node:path';
import type { Handoff } from '../../machines/handoff/events.ts';
import type { RunCreated } from '../../machines/run/events.ts';
import { explain, LmasError } from '../errors.ts';
import { crashPoint } from '../log/crash-point.ts';
import { appendNote } from '../log/files.ts';
import type { Launch, Launcher, Supervision } from '../ports/jobs.ts';
import type { Project } from '../ports/project.ts';
import { environmentDigest } from './job-environment.ts';
import { runPaths } from './paths.ts';
import { settleRun } from './settle.ts';
import { type RunLog, type RunStore, runStore } from './store.ts';
import { checkWebhook, saveWebhook } from './webhook.ts';

const DEFAULT_GRACE_MS = 10_000;
/** Linux takes no longer argument. */
const LONGEST_ARGUMENT_BYTES = 131_071;

export type RunRequest = Launch & {
  /** The project that must be able to find the run. */
  project: Project;
  /** Put before `command` when it is launched, as a sandbox is. The run is known by `command` alone. */
  wrapper?: string[];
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

/** Throws only if nothing was started. */
export async function startRun(request: RunRequest): Promise<RunLog> {
  const { project, id = project.world.clock.newLogId('lmas') } = request;
  const { world } = project;
  const store = request.storedIn ?? runStore(project);
  if (request.id !== undefined) {
    const existing = store.open(id);
    if (existing.isReadable || existing.readOnly) return existing;
    // With no first record, nothing was launched.
    store.remove(id);
  }
  const launch = checked(request);
  const launcher = await world.jobs.launcher(launch);
  const plan = await launcher.plan(launch);

  let supervision: Supervision | undefined;
  const prepare = (dir: string): RunCreated => {
    supervision = world.jobs.prepare(dir);
    writeSideFiles(id, dir, launch);
    return { ...firstRecord({ ...launch, command: request.command }), ...plan };
  };
  try {
    const log = store.create(id, prepare, request.format);
    const jobId = await launchJob(log, launcher, launch, supervision as Supervision).catch((error: unknown) => {
      store.remove(id);
      runStore(project).remove(id);
      throw new LmasError(`Cannot launch the command in ${launch.cwd}: ${explain(error)}.`, 'Nothing was started.');
    });
    await recordLaunch(log, jobId);
    return log;
  } finally {
    supervision?.release();
  }
}

async function launchJob(
  log: RunLog,
  launcher: Launcher,
  launch: Launch,
  supervision: Supervision,
): Promise<string | undefined> {
  // First, so that a job is followed even if we die while submitting it.
  launcher.queue?.watch(dirname(log.dir));
  crashPoint('before:launch');
  return launcher.launch(log.dir, launch, supervision);
}

/** The job may fill the disk or delete the state folder at once. An error here would have the caller start it again. */
async function recordLaunch(log: RunLog, jobId: string | undefined): Promise<void> {
  crashPoint('after:launch');
  try {
    if (jobId) log.offer({ type: 'run.started', jobId });
    await settleRun(log);
  } catch (error) {
    appendNote(log.world, runPaths(log.dir).watcherLog, `after the launch: ${explain(error)}`);
  }
}

function writeSideFiles(id: string, dir: string, request: RunRequest): void {
  const { project, notifyUrl, wakeSecret, handoff, service, env } = request;
  const { world } = project;
  const paths = runPaths(dir);
  if (notifyUrl) saveWebhook({ world, dir }, notifyUrl);
  if (wakeSecret && !service) world.store.write(paths.wakeSecret, wakeSecret, { durable: true });
  if (!handoff) return;
  world.store.write(paths.environmentDigest, environmentDigest(env));
  runStore(project).point(id, dir);
}

function firstRecord(request: RunRequest): RunCreated {
  const { cwd, on, sbatch, artifactsDir, stopSignal, stopsLeftovers, handoff } = request;
  return {
    type: 'run.created',
    command: [...request.command],
    cwd,
    on,
    sbatch,
    artifactsDir,
    metadata: request.metadata ?? [],
    graceMs: request.graceMs ?? DEFAULT_GRACE_MS,
    stopSignal,
    stopsLeftovers,
    notify: Boolean(request.notifyUrl),
    ...(request.service ? { service: { session: handoff?.session } } : { handoff }),
  };
}

/** The request as it is launched. Throws if something in it cannot be run. */
function checked(request: RunRequest): RunRequest {
  const cwd = request.project.world.store.resolve(request.cwd);
  if (!cwd) throw new LmasError(`There is no folder ${request.cwd}.`, 'Create it, or name one that exists.');
  const { wrapper = [], handoff, notifyUrl } = request;
  const command = [...wrapper, ...request.command];
  checkArguments(command);
  const isUnattended = handoff ? handoff.home === undefined : Boolean(notifyUrl);
  return { ...request, command, cwd, isUnattended, notifyUrl: notifyUrl && checkWebhook(notifyUrl) };
}

function checkArguments(command: readonly string[]): void {
  if (command.some((word) => Buffer.byteLength(word) > LONGEST_ARGUMENT_BYTES)) {
    throw new LmasError('The command has an argument of over 128 kB.', 'Put it in a script file, and run that.');
  }
  if (command.some((word) => word.includes('\0'))) {
    throw new LmasError('The command holds a NUL character, which no program can be given.', 'Remove it.');
  }
}
