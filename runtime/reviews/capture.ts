import { exec } from '../system/process/exec.ts';

export type SpawnOptions = { cwd: string; env: NodeJS.ProcessEnv };
type Capture = SpawnOptions & { stdin?: string; stdout: string; stderr: string };

// The shell stays to turn a signal into an exit code, and outlives an interrupt so that the command can tidy up.
const REDIRECT = 'trap : INT; i=$1 o=$2 e=$3; shift 3; "$@" <"$i" >>"$o" 2>>"$e"; exit $?';
const KILLED = 137;

/**
 * Runs a command with files for its three streams, and returns its exit code. Unlike a pipe, a file shows progress,
 * keeps what a killed command wrote, and is not waited on when the command leaves a child behind.
 */
export async function capture(command: readonly string[], { cwd, env, ...files }: Capture): Promise<number> {
  const { stdin = '/dev/null', stdout, stderr } = files;
  const { exitCode } = await exec('/bin/sh', ['-c', REDIRECT, 'lmas', stdin, stdout, stderr, ...command], { cwd, env });
  return exitCode ?? KILLED;
}
