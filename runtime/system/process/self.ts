import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { packagePath } from '../../package.ts';

/**
 * The command that runs lmas again. Inside OpenCode the executable is OpenCode itself, which runs a script when
 * `BUN_BE_BUN` is set. The bin, unlike a bundle, keeps its path through an upgrade.
 */
export function selfCommand(...args: string[]): [string, ...string[]] {
  const script = packagePath('plugin/cli/bin.cjs');
  if (!process.versions.bun) return [process.execPath, script, ...args];
  return ['/bin/sh', '-c', 'BUN_BE_BUN=1 exec "$@"', 'lmas', process.execPath, script, ...args];
}

/** Starts an lmas process that outlives this one, with its output appended to `logFile`. It inherits `held`. */
export function startSelf(args: string[], logFile: string, ...held: number[]): void {
  const [file, ...rest] = selfCommand(...args);
  // A module that NODE_OPTIONS preloads may not be found from another folder.
  // With LMAS_RUN_ID, the process would count as part of the job that we run in, and be stopped with it.
  const env = { ...process.env, NODE_OPTIONS: undefined, LMAS_RUN_ID: undefined };
  const output = openSync(logFile, 'a', 0o600);
  try {
    // If it cannot start, the work stays owed and the next look starts another.
    spawn(file, rest, { cwd: '/', env, detached: true, stdio: ['ignore', output, output, ...held] })
      .on('error', () => {})
      .unref();
  } finally {
    closeSync(output);
  }
}
