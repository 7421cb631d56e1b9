import type { Command } from 'commander';
import type { LoopStatus } from '../../machines/loop/view.ts';
import { findGraph } from '../../runtime/graphs/read.ts';
import { requireLoop } from '../../runtime/loops/requests.ts';
import { latestSoundLoop, loopView, openLoops } from '../../runtime/loops/store.ts';
import type { Session } from '../../runtime/ports/agent.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { findProject, findProjectAround } from '../../runtime/system/project.ts';
import { checkWebhook } from '../../runtime/system/webhook.ts';
import { CLEANUP_DESCRIPTION, cleanUp, describeCleanup } from '../commands/loop-cleanup.ts';
import { LOOP_REQUESTS, type LoopRequest } from '../commands/loop-requests.ts';
import { stopStrayCommands } from '../hosts/opencode/shared/stray-commands.ts';
import { interruptInService, recallDriver } from '../hosts/opencode/v2/loop-host.ts';
import { loopStatus, loopTable, standing } from '../render/loop.ts';
import { runLoopInTerminal } from './loop-run.ts';
import { report, terminalWidth } from './output.ts';

type Options = { json?: boolean };

const LOOP_EXIT_CODES: Record<LoopStatus, number> = {
  running: 0,
  completed: 0,
  incomplete: 1,
  cancelled: 1,
  paused: 3,
  waiting: 3,
  interrupted: 3,
};

export function register(program: Command): void {
  const loop = program.command('loop').description('run a task graph to verified completion');
  const subcommand = (usage: string, description: string): Command =>
    loop
      .command(usage)
      .description(description.replace(/^./, (first) => first.toLowerCase()))
      .option('--json', 'print JSON');

  subcommand('run [file]', 'Run a graph in OpenCode, or go on with the unfinished loop; Ctrl-C pauses')
    .option('--notify <url>', 'post to this URL when the loop ends or needs a person (default: LMAS_NOTIFY_URL)')
    .action(run);
  subcommand('status', "Show the loop's progress").action(status);
  for (const request of LOOP_REQUESTS) {
    const usage = { none: '', node: ' <node>', text: ' <text...>' }[request.argument ?? 'none'];
    subcommand(request.name + usage, request.description).action(function (this: Command) {
      return ask(request, this.args.join(' '), this.opts());
    });
  }
  subcommand('cleanup', CLEANUP_DESCRIPTION)
    .option('--all', 'also cancel jobs, release undelivered wakes and close reviews')
    .action(cleanup);
}

async function run(file: string | undefined, options: Options & { notify?: string }): Promise<void> {
  const url = options.notify ?? (process.env.LMAS_NOTIFY_URL || undefined);
  const view = loopView(
    await runLoopInTerminal(projectToRunIn(file), { file, notifyUrl: url === undefined ? url : checkWebhook(url) }),
  );
  report(options, view, () => loopTable(view, terminalWidth()));
  process.exitCode = LOOP_EXIT_CODES[view.status];
}

function status(options: Options): void {
  const log = latestSoundLoop(here());
  if (!log) {
    report(options, { status: 'none', nodes: [] }, () => 'There is no loop. Start one by `lmas loop run`.');
    return;
  }
  const view = loopView(log);
  report(options, view, () => loopStatus(log, 'terminal', terminalWidth()));
  process.exitCode = LOOP_EXIT_CODES[view.status];
}

async function ask(request: LoopRequest, argument: string, options: Options): Promise<void> {
  const project = here();
  const log = requireLoop(project);
  const done = await request.run(project, log, argument);
  await recallDriver(log);
  const view = loopView(log);
  report(options, view, () => [done, standing(view, 'terminal')].filter(Boolean).join('\n'));
}

async function cleanup(options: Options & { all?: boolean }): Promise<void> {
  const project = here();
  const done = await cleanUp(project, options.all ?? false, stopSession);
  report(options, done, () => describeCleanup(project, done));
}

/** Outside git a folder with a graph is a project of its own. In any other, the loop of a folder above goes on. */
function projectToRunIn(file: string | undefined): Project {
  const own = findProject(process.cwd());
  return file === undefined && !findGraph(own.root) && openLoops(here()).length > 0 ? here() : own;
}

/** A session may work on, or have left a command running, although its driver has died. */
async function stopSession({ id: session }: Session): Promise<void> {
  await stopStrayCommands([session]);
  await interruptInService(session);
}

function here(): Project {
  return findProjectAround(process.cwd());
}
