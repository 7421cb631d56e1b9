import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { Duration } from '../../machines/duration.ts';
import { Placement } from '../../machines/run/events.ts';
import { LmasError } from '../../runtime/errors.ts';
import { FORMAT } from '../../runtime/log/records.ts';
import { ROLE_VARIABLE } from '../../runtime/ports/agent.ts';
import { formatRecord, handoffRecord } from '../../runtime/runs/records.ts';
import { findDuplicate } from '../../runtime/runs/session-runs.ts';
import { type RunRequest, startRun } from '../../runtime/runs/start.ts';
import { runStore, runStoreAt } from '../../runtime/runs/store.ts';
import { existingFolder, findProject } from '../../runtime/system/project.ts';
import { realWorld } from '../../runtime/system/world.ts';
import { clip } from '../../runtime/text.ts';
import { ADAPTER_NAMES, findTarget } from '../hosts/all.ts';
import { duplicateRecord } from '../render/run-records.ts';
import { parsedBy, report } from './output.ts';

type StartOptions = Placement & {
  adapter?: string;
  runsDir?: string;
  cwd?: string;
  artifactsDir?: string;
  metadata?: [string, string][];
  notify?: string;
  timeout?: number;
  grace?: number;
  service?: boolean;
  json?: boolean;
};

const TimeLimit = Duration.refine((ms) => ms > 0, 'Leave --timeout out for no limit.');

export function register(program: Command): void {
  program
    .command('start')
    .summary('run a command in the background, and wake the agent when it ends')
    .description(
      "Run a command in the background, with no shell. From an agent's shell, its session is woken at the end.",
    )
    .usage('[options] -- COMMAND...')
    .argument('<command...>')
    .passThroughOptions()
    .option('--cwd <folder>', 'run it there')
    .option('--service', 'it never ends, like a dev server: the agent goes on working and is not woken')
    .addOption(new Option('--on <place>', 'run it here, or on a cluster').choices(Placement.shape.on.unwrap().options))
    .option('--sbatch <option>', 'with --on slurm, an option such as --gres=gpu:2 (repeatable)', collect)
    .option('--timeout <duration>', 'stop it after, say, 2h (default: no limit)', parsedBy(TimeLimit))
    .option('--grace <duration>', 'time between TERM and KILL when it is stopped (default: 10s)', parsedBy(Duration))
    .addOption(new Option('--notify <url>', 'post the completion there').env('LMAS_NOTIFY_URL'))
    .addOption(
      new Option('--adapter <name>', `whom to wake: ${ADAPTER_NAMES.join(', ')} (default: the calling agent)`).env(
        'LMAS_ADAPTER',
      ),
    )
    .addOption(new Option('--runs-dir <folder>', 'keep the run there').env('LMAS_RUNS_DIR'))
    .option('--artifacts-dir <folder>', 'where the job puts its results, for the records')
    .option('--metadata <key=value>', 'add a line to metadata.txt (repeatable)', collectMetadata)
    // Scripts written for Let My Agent Sleep may pass it. No launch needs tmux.
    .addOption(new Option('--launcher <name>').choices(['auto', 'tmux']).hideHelp())
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  lmas start --timeout 2h -- python train.py')
    .action(start);
}

async function start(command: string[], options: StartOptions): Promise<void> {
  if (process.argv.at(-command.length - 1) !== '--') {
    throw new LmasError('The command must follow "--".', 'Write it as `lmas start [options] -- COMMAND...`.');
  }
  refuseNonUtf8(command);
  const cwd = existingFolder(options.cwd ?? '.');
  const target = findTarget(options.adapter || undefined, process.env, process.cwd());
  const project = findProject(target?.handoff.directory ?? cwd);
  const request: RunRequest = {
    ...target,
    project,
    // A role's job belongs to its loop, which is in the newest format once this lmas drives it.
    format: target && process.env[ROLE_VARIABLE] === project.root ? FORMAT : undefined,
    storedIn: options.runsDir ? runStoreAt(realWorld, resolve(cwd, options.runsDir)) : runStore(findProject(cwd)),
    command,
    cwd,
    env: process.env,
    service: options.service,
    on: options.on,
    sbatch: options.sbatch,
    timeoutMs: options.timeout,
    graceMs: options.grace,
    artifactsDir: options.artifactsDir,
    metadata: options.metadata,
    notifyUrl: options.notify,
  };
  const duplicate = await findDuplicate(request, { byEnvironment: true });
  const record = duplicate ? duplicateRecord(duplicate) : handoffRecord(await startRun(request));
  report(options, record.fields, () => formatRecord(record));
}

/** Node has replaced each byte that is not UTF-8 with U+FFFD. Only Linux can say whether that was typed as such. */
function refuseNonUtf8(command: string[]): void {
  const word = command.find((argument) => argument.includes('\ufffd'));
  if (word === undefined || (process.platform === 'linux' && isUtf8(readFileSync('/proc/self/cmdline')))) return;
  throw new LmasError(
    `The argument "${clip(word, 80)}" is not UTF-8, and would not reach the job unchanged.`,
    'Put the command in a script file, and run that.',
  );
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function collectMetadata(pair: string, earlier: [string, string][] = []): [string, string][] {
  const equals = pair.indexOf('=');
  if (equals < 1) throw new InvalidArgumentError('Write it as KEY=VALUE.');
  return [...earlier, [pair.slice(0, equals), pair.slice(equals + 1)]];
}
