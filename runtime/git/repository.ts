import { constants } from 'node:buffer';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { LmasError } from '../errors.ts';

export type GitOptions = { env?: NodeJS.ProcessEnv; input?: string | Buffer; outputFile?: string };

/** `stdout` lacks the last newline, which `bytes` has. `failure` is in git's own words, and undefined on success. */
type GitResult = { exitCode: number | undefined; stdout: string; bytes: Buffer; failure: string | undefined };

/** Git sets these for its hooks. Inherited, they would point our commands at another repository or index. */
const LOCATION = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|OBJECT_DIRECTORY)$/;

/** Our commands must not start a file monitor, run a hook, leave a shared index behind or refuse mixed line ends. */
const SETTINGS = [
  'core.fsmonitor=false',
  'core.hooksPath=/dev/null',
  'core.splitIndex=false',
  'core.safecrlf=false',
  'core.ignoreStat=false',
  'core.quotePath=false',
  'submodule.recurse=false',
];

/** What git leaves in its folder while a command waits for the user. */
const OPERATIONS = {
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
};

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

export async function setting(root: string, name: string): Promise<string | undefined> {
  return lookUp(root, ['config', '--type=bool-or-str', name]);
}

/** The hash that the repository's ids are made with. */
export async function objectFormat(root: string): Promise<string> {
  return (await lookUp(root, ['rev-parse', '--show-object-format'])) === 'sha256' ? 'sha256' : 'sha1';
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

/** The ignored files, and the folders that are ignored as a whole. */
export async function ignoredPaths(root: string): Promise<string[]> {
  if (!isRepository(root)) return [];
  const options = ['--ignored=matching', '--untracked-files=all', '--no-renames', '--ignore-submodules=all'];
  const status = splitAtNul(await git(root, ['status', '--porcelain', '-z', ...options]));
  return status.flatMap((entry) => (entry.startsWith('!! ') ? entry.slice(3).replace(/\/$/, '') : []));
}

export async function unfinishedOperation(root: string): Promise<string | undefined> {
  if (!isRepository(root)) return undefined;
  const marks = await gitPaths(root, Object.keys(OPERATIONS));
  return Object.values(OPERATIONS)[marks.findIndex((mark) => existsSync(mark))];
}

export async function objectsOf(root: string): Promise<string> {
  return resolve(root, await git(root, ['rev-parse', '--git-path', 'objects']));
}

/** Where the repository keeps each of `names`, such as `index` or `info/exclude`. */
export async function gitPaths(root: string, names: string[]): Promise<string[]> {
  const paths = await git(root, ['rev-parse', ...names.flatMap((name) => ['--git-path', name])]);
  return paths.split('\n').map((path) => resolve(root, path));
}

export async function git(root: string, args: string[], options: GitOptions = {}): Promise<string> {
  return asText(await gitBytes(root, args, options));
}

export async function gitBytes(root: string, args: string[], options: GitOptions = {}): Promise<Buffer> {
  const result = await runGit(root, args, options);
  if (result.failure) throw failed(root, args, result);
  return result.bytes;
}

export function joinWithNul(items: string[]): string {
  return items.map((item) => `${item}\0`).join('');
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
export async function runGit(root: string, args: string[], options: GitOptions = {}): Promise<GitResult> {
  const { execa } = await import('execa');
  const { env, input = '', outputFile } = options;
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !LOCATION.test(name)));
  const result = await execa('git', ['--no-optional-locks', ...SETTINGS.flatMap((each) => ['-c', each]), ...args], {
    cwd: root,
    env: { ...inherited, ...env, PWD: root },
    extendEnv: false,
    input,
    ...(outputFile && { stdout: { file: outputFile }, buffer: { stdout: false } }),
    encoding: 'buffer',
    maxBuffer: constants.MAX_STRING_LENGTH,
    stripFinalNewline: false,
    reject: false,
  });
  const bytes = Buffer.from(result.stdout ?? []);
  const stderr = Buffer.from(result.stderr ?? []).toString();
  const failure = result.failed ? stderr.trim() || result.shortMessage : undefined;
  return { exitCode: result.exitCode, stdout: asText(bytes), bytes, failure };
}

function asText(bytes: Buffer): string {
  return bytes.toString('utf8', 0, bytes.at(-1) === 0x0a ? bytes.length - 1 : bytes.length);
}

function failed(root: string, args: string[], { failure }: GitResult): LmasError {
  return new LmasError(
    `git ${args[0]} failed in ${root}: ${failure}.`,
    'Make `git status` work there, then try again.',
  );
}

export async function isInHistory(root: string, commit: string, of = 'HEAD'): Promise<boolean> {
  return !(await runGit(root, ['merge-base', '--is-ancestor', commit, of])).failure;
}
