import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync } from 'node:fs';
import { basename } from 'node:path';
import { batchSignal, formatOption, isArray, type SbatchOption } from '../../../machines/run/slurm/options.ts';
import { readAsset } from '../../package.ts';
import type { Launch, Supervision } from '../../ports/jobs.ts';
import { jobEnvironment } from '../../runs/job-environment.ts';
import { runPaths } from '../../runs/paths.ts';
import { shellQuote } from '../../text.ts';
import { writePrivate } from '../files.ts';
import { readSubmission, slurmPaths, taskOutput } from './job-files.ts';
import { checkedOptions, findSlurm } from './plan.ts';

/** After these, the controller may have the job although sbatch failed. */
const ANSWER_LOST = /Socket timed out|Zero Bytes were transmitted|receive failure|Connection reset/i;

export async function submit(dir: string, launch: Launch, { descriptor }: Supervision): Promise<string | undefined> {
  const { command, cwd, env } = launch;
  const paths = slurmPaths(dir);
  const options = await checkedOptions(launch);
  const scriptArguments = [dir, basename(dir), cwd, batchSignal(options) ?? ''];
  const args = [...options.map(formatOption), ...ownOptions(dir, cwd, options), paths.script, ...scriptArguments];
  mkdirSync(paths.marks, { mode: 0o700 });
  writePrivate(paths.script, readAsset('runtime/runs/slurm/batch.sh'));
  // Not as the script's arguments, among which sbatch drops a lone colon and which other users can list.
  writePrivate(paths.command, `set -- ${shellQuote(command)}\n${readAsset('runtime/runs/exec-job.sh')}`, {
    durable: true,
  });

  // sbatch prints straight to a file, so the job's id survives if we do not.
  const output = openSync(paths.submission, 'ax', 0o600);
  try {
    const sbatch = spawn(findSlurm('sbatch', env), args, {
      cwd,
      env: { ...jobEnvironment(env, cwd), SBATCH_WAIT: undefined, SBATCH_ARRAY_INX: undefined },
      detached: true,
      stdio: ['ignore', output, output, descriptor],
    });
    const [, signal] = await once(sbatch, 'exit');
    const { jobId, output: said = '' } = readSubmission(dir) ?? {};
    if (jobId || signal || ANSWER_LOST.test(said)) return jobId;
    throw new Error(said || 'sbatch printed no job id');
  } finally {
    closeSync(output);
  }
}

function ownOptions(dir: string, cwd: string, options: SbatchOption[]): string[] {
  // Slurm drops it, and then expands no pattern.
  if (dir.includes('\\')) throw new Error(`Slurm cannot write to ${dir}, whose path holds a backslash`);
  const pattern = dir.replaceAll('%', '%%');
  const { stdout, stderr } = isArray(options) ? taskOutput(pattern, '%a') : runPaths(pattern);
  // A requeued job would otherwise overwrite its output.
  return [
    '--parsable',
    `--chdir=${cwd}`,
    `--output=${stdout}`,
    `--error=${stderr}`,
    '--open-mode=append',
    '--export=ALL',
  ];
}
