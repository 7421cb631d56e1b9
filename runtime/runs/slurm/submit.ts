import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import {
  batchSignal,
  formatOption,
  isArray,
  parseOption,
  type SbatchOption,
} from '../../../machines/run/slurm/options.ts';
import { LmasError } from '../../errors.ts';
import { writePrivate } from '../../files.ts';
import { readAsset } from '../../package.ts';
import { exec, findOnPath } from '../../process/exec.ts';
import { clip, shellQuote } from '../../text.ts';
import { jobEnvironment } from '../job-environment.ts';
import type { Launch, Launcher } from '../launcher.ts';
import { runPaths } from '../paths.ts';
import { readSubmission, slurmPaths, taskOutput } from './job-files.ts';

/** After these, the controller may have the job although sbatch failed. */
const ANSWER_LOST = /Socket timed out|Zero Bytes were transmitted|receive failure|Connection reset/i;

export async function planSubmission(launch: Launch): ReturnType<Launcher['plan']> {
  const { env } = launch;
  const elsewhere = ['SBATCH_CLUSTERS', 'SLURM_CLUSTERS'].find((name) => env[name]);
  if (elsewhere) {
    throw new LmasError(`${elsewhere} is set, and lmas follows jobs only on this machine's own cluster.`, 'Unset it.');
  }
  await checkedOptions(launch);
  return {
    cluster: { bin: dirname(findSbatch(env)), conf: env.SLURM_CONF ? resolve(launch.cwd, env.SLURM_CONF) : undefined },
  };
}

export async function submit(dir: string, launch: Launch, supervisor: number): Promise<string | undefined> {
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
    const sbatch = spawn(findSbatch(env), args, {
      cwd,
      env: { ...jobEnvironment(env, cwd), SBATCH_WAIT: undefined, SBATCH_ARRAY_INX: undefined },
      detached: true,
      stdio: ['ignore', output, output, supervisor],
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

async function checkedOptions({ sbatch = [], timeoutMs, env }: Launch): Promise<SbatchOption[]> {
  // Slurm's limit, unlike a deadline of ours, leaves out the time in the queue. Of two, the later counts.
  const limit = timeoutMs === undefined ? [] : [`--time=${Math.ceil(timeoutMs / 60_000)}`];
  const options: SbatchOption[] = [];
  for (const typed of [...limit, ...sbatch]) {
    const parsed = parseOption(typed);
    if (!('problem' in parsed)) options.push(parsed);
    else {
      const what =
        (await complaintAbout(parsed.unlisted, env)) ?? `The sbatch option "${clip(typed, 80)}" ${parsed.problem}`;
      throw new LmasError(`${what}.`, 'Nothing was started. The options are listed in docs/slurm.md.');
    }
  }
  return options;
}

/** Slurm's own words for a flag that it does not know. The flag may take one `--version` as its value, but not both. */
async function complaintAbout(flag: string | undefined, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  if (flag === undefined) return undefined;
  const { stderr } = await exec(findSbatch(env), [flag, '--version', '--version'], { env, timeoutMs: 10_000 });
  return /sbatch: (unrecognized|invalid) option.*/.exec(stderr)?.[0];
}

function findSbatch(env: NodeJS.ProcessEnv): string {
  const sbatch = findOnPath('sbatch', env);
  if (sbatch) return sbatch;
  throw new LmasError('There is no sbatch on PATH.', "Start the job from one of the cluster's login nodes.");
}
