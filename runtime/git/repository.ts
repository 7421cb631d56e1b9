import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { LmasError } from '../errors.ts';
import { type ExecResult, exec } from '../system/process/exec.ts';

type GitOptions = { env?: NodeJS.ProcessEnv; input?: string };

/** Git sets these for its hooks. Inherited, they would point our commands at another repository or index. */
const LOCATION = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|OBJECT_DIRECTORY)$/;

export function isRepository(root: string): boolean {
  return existsSync(join(root, '.git'));
}

/** Undefined outside git and on a detached HEAD. */
export async function currentBranch(root: string): Promise<string | undefined> {
  return lookUp(root, ['symbolic-ref', '--quiet', '--short', 'HEAD']);
}

/** Undefined outside git and before the first commit. */
export async function headCommit(root: string): Promise<string | undefined> {
  return lookUp(root, ['rev-parse', '--quiet', '--verify', 'HEAD^{commit}']);
}

/** The paths that differ from HEAD, staged or not, and the untracked ones. */
export async function uncommittedPaths(root: string): Promise<string[]> {
  const status = await git(root, [
    'status',
    '--porcelain',
    '-z',
    '--untracked-files=all',
    '--no-renames',
    '--ignore-submodules=none',
  ]);
  return splitAtNul(status).map((entry) => entry.slice(3));
}

export async function objectsOf(root: string): Promise<string> {
  return resolve(root, await git(root, ['rev-parse', '--git-path', 'objects']));
}

export async function git(root: string, args: string[], options: GitOptions = {}): Promise<string> {
  const result = await runGit(root, args, options);
  if (result.failure) throw failed(root, args, result);
  return result.stdout;
}

export function splitAtNul(output: string): string[] {
  return output.split('\0').slice(0, -1);
}

/** Asked quietly, git exits with 1 for "there is none" and otherwise for a real failure. */
async function lookUp(root: string, args: string[]): Promise<string | undefined> {
  if (!isRepository(root)) return undefined;
  const result = await runGit(root, args);
  if (result.failure && result.exitCode !== 1) throw failed(root, args, result);
  return result.stdout || undefined;
}

/** For the commands whose exit code is an answer. */
export function runGit(root: string, args: string[], { env, input }: GitOptions = {}): Promise<ExecResult> {
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !LOCATION.test(name)));
  // Looking must not refresh the user's index, start a file monitor or leave a shared index behind.
  const settings = [
    'core.fsmonitor=false',
    'core.splitIndex=false',
    'core.quotePath=false',
    'core.hooksPath=/dev/null',
  ];
  return exec('git', ['--no-optional-locks', ...settings.flatMap((setting) => ['-c', setting]), ...args], {
    cwd: root,
    env: { ...inherited, ...env },
    input,
  });
}

function failed(root: string, args: string[], { failure }: ExecResult): LmasError {
  return new LmasError(
    `git ${args[0]} failed in ${root}: ${failure}.`,
    'Make `git status` work there, then try again.',
  );
}
