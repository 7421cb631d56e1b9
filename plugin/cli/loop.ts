import type { Command } from 'commander';
import type { LoopStatus } from '../../machines/loop/view.ts';
import type { LoopContext } from '../../runtime/loops/context.ts';
import type { LoopLog } from '../../runtime/loops/store.ts';
import { findLoop, latestSoundLoop, loopSummary, loopView, requireSound } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { findProjectAround } from '../../runtime/system/project.ts';
import { counted, indent, joinLines, oneLine, printable } from '../../runtime/text.ts';
import { CLEANUP_DESCRIPTION, cleanUp, describeCleanup } from '../commands/loop-cleanup.ts';
import { loopContext } from '../commands/loop-context.ts';
import { type Recheck, recheckLoop } from '../commands/loop-recheck.ts';
import { LOOP_REQUESTS, type LoopRequest, loopToSteer, repairTree } from '../commands/loop-requests.ts';
import { outdatedWarning } from '../commands/loop-start.ts';
import { loopPatch, nodeDetail } from '../commands/loop-work.ts';
import { reloadDriver } from '../hosts/opencode/v2/reload-driver.ts';
import { describeLoop, loopStatus, nextCommand } from '../render/loop.ts';
import { showNode } from '../render/loop-node.ts';
import { isConfirmed } from './ask.ts';
import { maySubmit } from './ask-slurm.ts';
import { registerRun } from './loop-run.ts';
import { waitingForAbort, waitingForDriver } from './loop-wait.ts';
import { report, terminalWidth } from './output.ts';
import { abortOnSignal } from './signals.ts';
import { withAgents } from './with-agents.ts';

type Options = { json?: boolean; loop?: string; node?: string; yes?: boolean; all?: boolean };

const LOOP_EXIT_CODES: Record<LoopStatus, number> = {
  running: 0,
  completed: 0,
  unverified: 1,
  incomplete: 1,
  cancelled: 1,
  paused: 3,
  waiting: 3,
  interrupted: 3,
};

const ARGUMENTS: Record<LoopRequest['usage'], string> = {
  '': '',
  NODE: ' <node>',
  'NODE [TEXT]': ' <node> [text...]',
  '[--node NODE] TEXT': ' <text...>',
  '[--yes]': '',
};

export function register(program: Command): void {
  const loop = program
    .command('loop')
    .description('run a task graph to verified completion')
    .addHelpText('after', '\nExample:\n  lmas loop run graph.yaml');
  const subcommand = (usage: string, description: string, example = ''): Command =>
    loop
      .command(usage)
      .description(description.replace(/^./, (first) => first.toLowerCase()))
      .option('--json', 'print JSON')
      .addHelpText('after', `\nExample:\n  lmas loop ${usage.split(' ')[0]} ${example}`.trimEnd());
  const onLoop = (...args: Parameters<typeof subcommand>): Command =>
    subcommand(...args).option('--loop <id>', 'that loop, in place of the latest');

  registerRun(loop, (log) => LOOP_EXIT_CODES[loopSummary(log).status]);
  onLoop('status', "Show the loop's progress").action(status);
  onLoop('show <node>', "Show a node's task, and what each of its attempts did", 'export').action(show);
  onLoop(
    'diff [node]',
    "Print a node's work, or all that is in the project, as a patch",
    'export | git apply --stat',
  ).action(diff);
  onLoop('recheck', "Run the DONE nodes' gates on the project as it is now")
    .option('--yes', 'submit gates to Slurm without asking')
    .action(recheck);
  for (const request of LOOP_REQUESTS) {
    const command = onLoop(request.name + ARGUMENTS[request.usage], request.description, request.example);
    if (request.usage.includes('--node')) command.option('--node <node>', 'the node to answer, if several ask');
    if (request.usage.includes('--yes')) command.option('--yes', 'take up the file even if a node has edited it');
    command.action(() => ask(request, command.args, command.opts()));
  }
  subcommand('cleanup', CLEANUP_DESCRIPTION, '--all')
    .option('--all', 'also cancel jobs, release undelivered wakes and close reviews')
    .action(cleanup);
}

async function status(options: Options): Promise<void> {
  if (options.loop === undefined && !latestSoundLoop(here())) {
    return report(options, { status: 'none', nodes: [] }, () => 'There is no loop. Start one by `lmas loop run`.');
  }
  const { log } = await loopToRead(options);
  const view = loopView(log);
  report(options, view, () => loopStatus(log, 'terminal', terminalWidth()));
  process.exitCode = LOOP_EXIT_CODES[view.status];
}

async function show(node: string, options: Options): Promise<void> {
  const detail = nodeDetail((await loopToRead(options)).log, node);
  report(options, detail, () => showNode(detail));
}

async function diff(node: string | undefined, options: Options): Promise<void> {
  const patch = await loopPatch(await loopToRead(options), node);
  if (options.json) report(options, { node, patch }, () => '');
  // A pipe gets every byte, for `git apply`. A terminal gets nothing that could drive it.
  else process.stdout.write(process.stdout.isTTY ? printable(patch) : patch);
}

async function recheck(options: Options): Promise<void> {
  const context = await loopToSteer(here(), options.loop);
  warnIfOutdated(context.log);
  const describe = ({ node, passed, reason = '' }: Recheck): string =>
    passed ? `✅ ${oneLine(node)}` : `${passed === null ? '➖' : '❌'} ${oneLine(node)}\n${indent(reason)}`;
  const results = await recheckLoop(context, {
    onResult: (result) => options.json || console.log(describe(result)),
    maySubmit: (node) => maySubmit(options, node),
    signal: abortOnSignal('No further gate was checked.', 130),
  });
  const checked = results.filter(({ passed }) => passed !== null);
  const failed = checked.filter(({ passed }) => !passed);
  const rest = checked.length < results.length ? `, and ${results.length - checked.length} did not run` : '';
  const next = failed[0] && nextCommand({ command: 'retry', node: failed[0].node, loop: options.loop }, 'terminal');
  report(options, { passed: !next, nodes: results }, () =>
    next
      ? `${failed.length} of ${counted(checked.length, 'gate')} failed${rest}.\nNext: ${next}`
      : `${counted(checked.length, 'gate')} passed${rest}.`,
  );
  if (next) process.exitCode = 1;
}

async function ask(request: LoopRequest, words: string[], options: Options): Promise<void> {
  const context = await loopToSteer(here(), options.loop);
  const { log } = context;
  const node = request.usage.startsWith('NODE') ? words[0] : options.node;
  const text = words.slice(request.usage.startsWith('NODE') ? 1 : 0).join(' ');
  const running = request.run(context, { node, text, confirm: (question) => isConfirmed(options, question) });
  const done = await waitingForDriver(context.project, running);
  warnIfOutdated(log);
  await reloadDriver(log);
  const view = loopView(log);
  report(options, { ...view, result: done }, () => joinLines(done, describeLoop(view, 'terminal')));
}

async function cleanup(options: Options): Promise<void> {
  const project = here();
  // A session may work on, or have left a command running, although its driver has died.
  const cleaning = withAgents({ project }, ({ agents }) =>
    cleanUp(project, options.all ?? false, (session) => waitingForAbort(session, agents(session.agent).abort(session))),
  );
  const done = await waitingForDriver(project, cleaning);
  report(options, done, () => describeCleanup(project, done));
}

async function loopToRead({ loop }: Options): Promise<LoopContext> {
  const project = here();
  const context = loopContext(project, requireSound(findLoop(project, loop)));
  await repairTree(context);
  warnIfOutdated(context.log);
  return context;
}

function warnIfOutdated(log: LoopLog): void {
  const warning = outdatedWarning(log, '`lmas loop amend`');
  if (warning) console.error(oneLine(warning));
}

function here(): Project {
  return findProjectAround(process.cwd());
}
