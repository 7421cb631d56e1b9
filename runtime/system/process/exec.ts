import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

export type ExecOptions = {
  cwd?: string;
  /** The whole environment; nothing is inherited beside it. */
  env?: NodeJS.ProcessEnv;
  /** Without it, standard input is closed. */
  input?: string;
  timeoutMs?: number;
};

export type ExecResult = {
  /** Undefined if the program could not be started, or was killed. */
  exitCode: number | undefined;
  stdout: string;
  stderr: string;
  /** Why it failed, in the program's own words if it gave any. Undefined if it exited with 0. */
  failure: string | undefined;
};

/** Runs a short command to its end, with no shell. Anything long, or that must outlive us, is a run instead. */
export async function exec(file: string, args: readonly string[], options: ExecOptions = {}): Promise<ExecResult> {
  const { execa } = await import('execa');
  const { cwd = process.cwd(), env = process.env, input, timeoutMs } = options;
  const result = await execa(file, args, {
    cwd,
    // Some programs trust PWD over their working directory.
    env: { ...env, PWD: cwd },
    extendEnv: false,
    ...(input === undefined ? { stdin: 'ignore' } : { input }),
    timeout: timeoutMs,
    reject: false,
  });
  const { exitCode, stdout = '', stderr = '', failed, shortMessage } = result;
  return { exitCode, stdout, stderr, failure: failed ? stderr.trim() || shortMessage : undefined };
}

/**
 * Where a shell would find the program `name`, except that an empty entry of PATH does not mean the current folder.
 * The `which` package searches that folder, and goes by mode bits alone, which ACLs and `noexec` mounts override.
 */
export function findOnPath(name: string, env: NodeJS.ProcessEnv = process.env): string | undefined {
  return (env.PATH ?? '')
    .split(delimiter)
    .filter((folder) => folder !== '')
    .map((folder) => resolve(folder, name))
    .find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
