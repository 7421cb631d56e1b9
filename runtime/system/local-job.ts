import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, statSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import type { Effect } from '../../machines/log-definition.ts';
import type { RunEvent } from '../../machines/run/events.ts';
import { type JobAction, type JobObservation, owedJob, stopped } from '../../machines/run/owed.ts';
import { LmasError } from '../errors.ts';
import { packagePath } from '../package.ts';
import type { Launch, Launcher, Run, Supervision } from '../ports/jobs.ts';
import { jobEnvironment } from '../runs/job-environment.ts';
import { runPaths } from '../runs/paths.ts';
import { shellQuote } from '../text.ts';
import { readText } from './files.ts';
import { jobProcesses, killJob, stopLeftovers, terminateJob } from './job-processes.ts';
import { isHeld } from './process/fifo.ts';
import { selfCommand } from './process/self.ts';
import { signalAll } from './process/table.ts';

export const localLauncher: Launcher = { plan, launch: launchJob, owed, perform, release };

async function plan({ timeoutMs, sbatch = [] }: Launch): ReturnType<Launcher['plan']> {
  if (sbatch.length > 0)
    throw new LmasError(
      'sbatch options were given for a job that is not on Slurm.',
      'Run it on slurm, or leave them out.',
    );
  return { deadline: timeoutMs === undefined ? undefined : Date.now() + timeoutMs };
}

/** Starts the shim in a session of its own, and returns its pid. */
async function launchJob(dir: string, launch: Launch, { descriptor }: Supervision): Promise<string> {
  const { command, cwd, env, timeoutMs, isUnattended, isFollowed } = launch;
  const seconds = timeoutMs === undefined ? '' : String(timeoutMs / 1000);
  const options = [seconds, isUnattended ? 'unattended' : '', isFollowed ? 'followed' : ''];
  const args = [packagePath('runtime/runs/shim.sh'), dir, basename(dir), shellQuote(selfCommand()), ...options];
  // Among the shim's arguments, it would have `pkill -9 -f train.py` kill the one process that reports the end.
  writeFileSync(runPaths(dir).jobCommand, `set -- ${shellQuote(command)}\n`, { mode: 0o600 });
  const output = openSync(runPaths(dir).watcherLog, 'a');
  try {
    const shim = spawn('/bin/sh', args, {
      cwd,
      env: jobEnvironment(env, cwd),
      detached: true,
      stdio: ['ignore', output, output, descriptor],
    });
    shim.unref();
    await once(shim, 'spawn');
    return String(shim.pid);
  } finally {
    closeSync(output);
  }
}

function owed({ dir, state }: Run): Effect<RunEvent, JobAction>[] {
  return owedJob(state, observeJob(dir), Date.now());
}

async function perform({ dir, state }: Run, action: JobAction): Promise<RunEvent | undefined> {
  const { jobId, stop } = state.run.context;
  if (action.do === 'terminate') return void terminateJob(dir, Number(jobId), state.created.stopSignal);
  const survivors = await (action.do === 'kill' ? killJob : stopLeftovers)(dir, Number(jobId));
  const ending = action.do === 'kill' ? stop && stopped(stop, Date.now()) : action.ending;
  // What still holds the job's FIFO and shows no other sign cannot be found, and must not be waited for.
  return ending && { type: 'run.ended', ...ending, ...(survivors.length > 0 && { survivors }) };
}

/** Ends the timer of a job that beat its time limit. While it holds its FIFO, its pid cannot be another process's. */
function release({ dir, state }: Run): void {
  const paths = runPaths(dir);
  if (state.created.deadline === undefined || !isHeld(paths.timerFifo)) return;
  const timer = /^timer ([1-9]\d*)$/m.exec(readText(paths.jobStatus) ?? '')?.[1];
  if (timer) signalAll([Number(timer)], 'SIGKILL');
}

export function observeJob(dir: string): JobObservation {
  const paths = runPaths(dir);
  // In this order: a supervisor that is seen dead has written all that it ever will.
  const isSupervised = isHeld(paths.supervisorFifo);
  const status = readText(paths.jobStatus) ?? '';
  const exit = /^exit (\d+)( signalled)?\n/m.exec(status);
  const jobId = /^pid ([1-9]\d*)\n/.exec(status)?.[1];
  return {
    jobId,
    exit: exit
      ? { code: Number(exit[1]), signalled: exit[2] !== undefined, at: Math.round(statSync(paths.jobStatus).mtimeMs) }
      : undefined,
    isSupervised,
    // The shim starts its timer before it writes its pid.
    hasTimer: jobId === undefined ? isSupervised : status.includes('\ntimer ') && isHeld(paths.timerFifo),
    hasProcesses: () => isHeld(paths.processesFifo) || jobProcesses(dir, Number(jobId)).length > 0,
  };
}
