import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Sighting } from '../../machines/run/owed.ts';
import { readText } from '../files.ts';
import { packagePath } from '../package.ts';
import { hold, isHeld, makeFifos } from '../process/fifo.ts';
import { selfCommand } from '../process/self.ts';
import { shellQuote } from '../text.ts';
import { jobProcesses } from './job-processes.ts';
import { runPaths } from './paths.ts';

export type Launch = { command: readonly string[]; cwd: string; env: NodeJS.ProcessEnv };

/**
 * Lays out a new run's folder, and returns a descriptor that stands for its supervisor. Holding it from before the
 * log exists until the shim has inherited it means that a launch cut short is seen as such at once.
 */
export function prepareJob(dir: string): number {
  const paths = runPaths(dir);
  mkdirSync(join(dir, 'job'), { mode: 0o700 });
  for (const file of [paths.stdout, paths.stderr, paths.watcherLog, paths.adapterLog, paths.jobStatus]) {
    closeSync(openSync(file, 'wx', 0o600));
  }
  makeFifos(paths.supervisorFifo, paths.processesFifo, paths.watcherFifo);
  return hold(paths.supervisorFifo);
}

/** Starts the shim in a session of its own, and returns its pid. Only the process that created a run calls this. */
export async function launchJob(dir: string, { command, cwd, env }: Launch, supervisor: number): Promise<string> {
  const watcher = shellQuote(selfCommand('watch', dir));
  const output = openSync(runPaths(dir).watcherLog, 'a');
  try {
    const shim = spawn('/bin/sh', [packagePath('runtime/runs/shim.sh'), dir, basename(dir), watcher, ...command], {
      cwd,
      env: { ...carryOddNames(env), PWD: cwd },
      detached: true,
      stdio: ['ignore', output, output, supervisor],
    });
    shim.unref();
    await once(shim, 'spawn');
    return String(shim.pid);
  } finally {
    closeSync(output);
  }
}

export function sightJob(dir: string): Sighting {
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
    hasProcesses: () => isHeld(paths.processesFifo) || jobProcesses(dir, Number(jobId)).length > 0,
  };
}

/** See shim.sh. */
function carryOddNames(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const odd = Object.entries(env).filter(([name, value]) => value !== undefined && !/^[A-Za-z_]\w*$/.test(name));
  if (odd.length === 0) return env;
  const carried = Object.fromEntries(odd.map(([name, value], n) => [`LMAS_CARRIED_${n}`, `${name}=${value}`]));
  return { ...env, ...carried, LMAS_CARRIED: Object.keys(carried).join(' ') };
}
