import { statSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { parseOption, type SbatchOption } from '../../../machines/run/slurm/options.ts';
import { LmasError } from '../../errors.ts';
import type { Launch, Launcher } from '../../ports/jobs.ts';
import { clip } from '../../text.ts';
import { readText } from '../files.ts';
import { findOnPath } from '../process/exec.ts';
import { runSlurm } from './commands.ts';

const LARGEST_SCRIPT_BYTES = 1 << 20;

export async function planSubmission(launch: Launch): ReturnType<Launcher['plan']> {
  const { env, cwd } = launch;
  findSlurm('sbatch', env);
  const elsewhere = ['SBATCH_CLUSTERS', 'SLURM_CLUSTERS'].find((name) => env[name]);
  if (elsewhere) {
    throw new LmasError(`${elsewhere} is set, and lmas follows jobs only on this machine's own cluster.`, 'Unset it.');
  }
  await checkedOptions(launch);
  refuseBatchScript(launch);
  const conf = env.SLURM_CONF ? resolve(cwd, env.SLURM_CONF) : undefined;
  // Not sbatch's folder, where many sites put a wrapper of their own.
  return { cluster: { bin: dirname(findSlurm('squeue', env)), conf } };
}

export async function checkedOptions({ sbatch = [], timeoutMs, env }: Launch): Promise<SbatchOption[]> {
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
  const { failure = '' } = await runSlurm(findSlurm('sbatch', env), [flag, '--version', '--version'], env);
  return /sbatch: (unrecognized|invalid) option.*/.exec(failure)?.[0];
}

export function findSlurm(program: string, env: NodeJS.ProcessEnv): string {
  const path = findOnPath(program, env);
  if (path) return path;
  throw new LmasError(`There is no ${program} on PATH.`, "Start the job from one of the cluster's login nodes.");
}

/** Two habits from plain Slurm that would go wrong in silence: the job would end at once, or lack its resources. */
function refuseBatchScript({ command, cwd, sbatch = [] }: Launch): void {
  const isShellLine = command.length === 3 && /^-\w*c$/.test(command[1] ?? '');
  const [program = '', argument = ''] = isShellLine ? (command[2] ?? '').trim().split(/\s+/) : command;
  const next = 'Give the command that does the work, and each option with --sbatch (in a tool or a gate, `sbatch`).';
  if (basename(program) === 'sbatch') throw new LmasError('lmas calls sbatch itself.', next);
  const script = [program, argument].find((word) => sbatch.length === 0 && hasDirectives(resolve(cwd, word)));
  if (script) throw new LmasError(`Slurm would not see the #SBATCH lines in ${script}.`, next);
}

function hasDirectives(path: string): boolean {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size < LARGEST_SCRIPT_BYTES && /^#SBATCH\s/m.test(readText(path) ?? '');
  } catch {
    // Most words name no file.
    return false;
  }
}
