import { constants } from 'node:os';
import { type Command, Option } from 'commander';
import * as z from 'zod';
import { AgentName } from '../../machines/graph/graph.ts';
import { parseModelFlag } from '../../machines/graph/models.ts';
import { Flags } from '../../machines/loop/events.ts';
import { isOpen } from '../../machines/loop/state.ts';
import { findGraph } from '../../runtime/graphs/read.ts';
import { type LoopLog, loopStore, loopView, openLoops } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { checkWebhook } from '../../runtime/runs/webhook.ts';
import { findProject, findProjectAround } from '../../runtime/system/project.ts';
import { requireUser } from '../commands/user-only.ts';
import { refuseSandbox } from '../hosts/all.ts';
import { loopTable } from '../render/loop.ts';
import { isConfirmed } from './ask.ts';
import { beginLoop, type OpenDriver, type TerminalLoop } from './loop-begin.ts';
import { DETACHED_OPTION, driveDetached, isDetached, startDetached } from './loop-detach.ts';
import { startDriver, type TerminalDriver } from './loop-driver.ts';
import { watchLoop } from './loop-watch.ts';
import { parsedBy, report, terminalWidth } from './output.ts';
import { STOP_SIGNALS } from './signals.ts';

type Options = Flags & { notify?: string } & Partial<
    Record<'fresh' | 'yes' | 'detach' | 'detachedDriver' | 'json', boolean>
  >;

const PARALLEL = 'Give a whole number from 1 to 64.';
const Parallel = z.coerce.number(PARALLEL).int(PARALLEL).min(1, PARALLEL).max(64, PARALLEL);
const ModelName = z.string().trim().min(1, 'Name a model.').transform(parseModelFlag);

/** `exitCodeOf` is that of `lmas loop status`. */
export function registerRun(loop: Command, exitCodeOf: (log: LoopLog) => number): void {
  loop
    .command('run [file]')
    .description('run a graph, or go on with the unfinished loop; Ctrl-C pauses')
    .addOption(
      new Option('--agent <name>', 'who plays the roles (default: the first that is installed)').choices(
        AgentName.options,
      ),
    )
    .option(
      '--model <model>',
      'for the roles that name none: provider/model, or a name such as sonnet',
      parsedBy(ModelName),
    )
    .option('--parallel <n>', 'work on up to n nodes at once, each in a git worktree', parsedBy(Parallel))
    .option('--isolate', 'work in a git worktree, so that only the work of DONE nodes reaches your tree')
    .option('--commit', 'make one commit for each DONE node')
    .option('--fresh', 'start a new loop, and do the finished nodes again')
    .option('--yes', 'use the graph file even if a node has edited it')
    .option('--detach', 'return once the loop has started, and let it outlive this terminal')
    .option('--notify <url>', 'post to this URL when the loop ends or needs a person (default: LMAS_NOTIFY_URL)')
    .option('--json', 'print JSON')
    .addOption(new Option(DETACHED_OPTION).hideHelp())
    .addHelpText('after', '\nExample:\n  lmas loop run graph.yaml --agent claude --parallel 3 --detach')
    .action(async (file: string | undefined, options: Options) => {
      const project = projectToRunIn(file);
      requireUser(project);
      if (options.detach && !options.detachedDriver) return detach(project, options);
      const log = await runLoopInTerminal(project, requestOf(file, options), options);
      if (options.detachedDriver) return;
      const view = loopView(log);
      report(options, view, () => loopTable(log, view, terminalWidth()));
      process.exitCode = exitCodeOf(log);
    });
}

/**
 * Starts or resumes a loop and drives it, with progress on stderr. Returns when the loop has ended, is paused, or
 * waits for a person who cannot be asked here.
 */
export async function runLoopInTerminal(
  project: Project,
  request: TerminalLoop,
  { detachedDriver }: Pick<Options, 'detachedDriver'> = {},
): Promise<LoopLog> {
  const interrupt = new AbortController();
  const onSignal = (signal: NodeJS.Signals): void => {
    // A terminal that closes sends SIGHUP twice.
    if (interrupt.signal.aborted && signal !== 'SIGHUP') process.exit(128 + constants.signals[signal]);
    interrupt.abort(signal);
  };
  let driver: TerminalDriver | undefined;
  const openDriver: OpenDriver = async (parentIn) => {
    driver = await startDriver(project, parentIn);
    return driver;
  };
  // Not `once`: while a child runs, execa ends the process on a signal that has no other listener.
  for (const signal of STOP_SIGNALS) process.on(signal, onSignal);
  // A terminal that has closed fails every write, and the loop has yet to be paused.
  process.stderr.on('error', () => {});
  try {
    const { log, from } = await beginLoop(project, request, openDriver);
    const stop = (): void => {
      if (detachedDriver || !isDetached(log)) pause(log, interrupt.signal.reason);
    };
    if (interrupt.signal.aborted) stop();
    interrupt.signal.addEventListener('abort', stop);
    if (detachedDriver) await driveDetached(log, driver, interrupt.signal);
    else await watchLoop(project, log.id, { from, driver, interrupt });
    return log.refresh();
  } finally {
    await driver?.stop();
    for (const signal of STOP_SIGNALS) process.off(signal, onSignal);
  }
}

function requestOf(file: string | undefined, options: Options): TerminalLoop {
  const url = options.notify ?? (process.env.LMAS_NOTIFY_URL || undefined);
  return {
    file,
    flags: Flags.parse(options),
    fresh: options.fresh,
    notifyUrl: url === undefined ? url : checkWebhook(url),
    confirm: (question) => isConfirmed(options, question),
  };
}

function pause(log: LoopLog, signal: string): void {
  if (!isOpen(log.refresh().state)) return;
  const reason = signal === 'SIGINT' ? 'the user asked' : `\`lmas loop run\` got ${signal}`;
  log.offer({ type: 'loop.paused', cause: 'user', reason });
}

async function detach(project: Project, options: Options): Promise<void> {
  refuseSandbox(process.env);
  const started = await startDetached();
  if ('exitCode' in started) {
    process.exitCode = started.exitCode;
    return;
  }
  const log = loopStore(project).open(started.id);
  const view = loopView(log);
  const goesOn = 'The loop goes on in the background. Attach by `lmas loop run`, or see `lmas loop status`.';
  report(options, view, () => (isOpen(log.state) ? goesOn : loopTable(log, view, terminalWidth())));
}

/** Outside git a folder with a graph is a project of its own. In any other, the loop of a folder above goes on. */
function projectToRunIn(file: string | undefined): Project {
  const own = findProject(process.cwd());
  const around = findProjectAround(process.cwd());
  return file === undefined && !findGraph(own.root) && openLoops(around).length > 0 ? around : own;
}
