import { lstatSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { runLimitMs } from '../../machines/review/limits.ts';
import { ifPresent } from '../../runtime/errors.ts';
import { git } from '../../runtime/git/repository.ts';
import { openReviewWorkspace } from '../../runtime/git/workspaces.ts';
import { sha256 } from '../../runtime/hash.ts';
import { userStateDir } from '../../runtime/package.ts';
import { ROLE_VARIABLE } from '../../runtime/ports/agent.ts';
import type { ReviewPorts } from '../../runtime/reviews/ports.ts';
import { type OpenReview, projectOf, type ReviewLog } from '../../runtime/reviews/store.ts';
import { startRun } from '../../runtime/runs/start.ts';
import { readFrom, readText } from '../../runtime/system/files.ts';
import { readInput } from '../../runtime/system/input.ts';
import { exec } from '../../runtime/system/process/exec.ts';
import { endLeftovers } from '../../runtime/system/process/leftovers.ts';
import { selfCommand } from '../../runtime/system/process/self.ts';
import { replaceFile } from '../../runtime/system/replace-file.ts';
import { realWorld } from '../../runtime/system/world.ts';
import { projectRedactor, redactFiles } from './review-secrets.ts';

const LARGEST_MB = 2;
// The shell stays, to turn a signal into an exit code.
const REDIRECT = 'o=$1 e=$2; shift 2; "$@" </dev/null >>"$o" 2>>"$e"; exit $?';
/** Marks the processes of one line of a proof. */
const LINE_VARIABLE = 'LMAS_PROOF_LINE';
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const KILLED = 137;
const SEARCHED_BYTES = 1024 * 1024;

export function realReviewPorts(): ReviewPorts {
  return {
    workspace: openReviewWorkspace,
    examiner: async (project, logDir) =>
      (await import('../../runtime/git/examine/examiner.ts')).openExaminer(project, logDir),
    files: {
      hash: (path) => (ifPresent(() => statSync(path))?.isFile() ? sha256(readFileSync(path)) : undefined),
      read: (path, ifMissing) => readInput(path, path, { largestMb: LARGEST_MB, ifMissing }),
      update,
    },
    redactor: projectRedactor,
    redactFiles,
    runCommand,
    committedAt: async (root, commit) =>
      1000 * Number(await git(root, ['log', '-1', '--no-show-signature', '--format=%ct', commit])),
    startStep,
    promptFiles: join(userStateDir(), 'handouts'),
  };
}

export function openReview(log: ReviewLog): OpenReview {
  return { project: projectOf(log), log, ports: realReviewPorts() };
}

function update(path: string, change: (text: string) => string): void {
  if (ifPresent(() => lstatSync(path))?.isFile() === false) return;
  const before = readText(path) ?? '';
  const after = change(before);
  if (after !== before) ifPresent(() => replaceFile(path, after, { fsync: false }));
}

/** Unlike a pipe, a file shows progress, keeps what a killed command wrote, and is not held open by a stray child. */
async function runCommand(
  ...[script, cwd, { stdout, stderr }, timeoutMs]: Parameters<ReviewPorts['runCommand']>
): Promise<number | undefined> {
  const { checkCommand } = await import('../../runtime/runs/check-command.ts');
  const line = crypto.randomUUID();
  const { command, env } = checkCommand(realWorld, script, {
    ...process.env,
    [ROLE_VARIABLE]: cwd,
    [LINE_VARIABLE]: line,
  });
  const { missingProgram, NOT_FOUND } = await import('../../runtime/graphs/gate-script.ts');
  const earlier = ifPresent(() => statSync(stderr))?.size ?? 0;
  let stopping: Promise<void> | undefined;
  const timer = setTimeout(
    () => {
      stopping = endLeftovers((variable) => variable(LINE_VARIABLE) === line);
    },
    Math.min(timeoutMs, LONGEST_TIMER_MS),
  );
  const { exitCode } = await exec('/bin/sh', ['-c', REDIRECT, 'lmas', stdout, stderr, ...command], { cwd, env });
  clearTimeout(timer);
  if (stopping) return stopping.then(() => undefined);
  if (exitCode !== 0) return exitCode ?? KILLED;
  return missingProgram(script, 0, readFrom(stderr, earlier, SEARCHED_BYTES)?.toString() ?? '') ? NOT_FOUND : 0;
}

async function startStep(...[project, log, start]: Parameters<ReviewPorts['startStep']>): Promise<void> {
  await startRun({
    project,
    id: start.run,
    format: log.format,
    command: selfCommand('review', 'work', log.dir, start.run),
    cwd: project.root,
    env: process.env,
    timeoutMs: runLimitMs(start),
    // OpenCode 2 leaves a turn open on TERM, and its service would resume it.
    stopSignal: start.type === 'proof.started' ? undefined : 'SIGINT',
    stopsLeftovers: true,
    metadata: [['review', log.id]],
  });
}
