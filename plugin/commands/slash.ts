import type { LoopState } from '../../machines/loop/state.ts';
import { explain, LmasError } from '../../runtime/errors.ts';
import { currentBranch } from '../../runtime/git/repository.ts';
import { recordMove, requireHost, reserveLoop, resumeIfOpen } from '../../runtime/loops/requests.ts';
import { startLoop } from '../../runtime/loops/start.ts';
import {
  findLoop,
  hasMoved,
  type LoopLog,
  latestSoundLoop,
  loopSummary,
  requireSound,
} from '../../runtime/loops/store.ts';
import { counted, joinLines, printable } from '../../runtime/text.ts';
import { alreadyEnded, describeLoop, loopStatus } from '../render/loop.ts';
import { showNode } from '../render/loop-node.ts';
import { GRAPH_BUILD } from './graph-build.ts';
import { CLEANUP_DESCRIPTION, cleanUp, describeCleanup } from './loop-cleanup.ts';
import { LOOP_REQUESTS, type LoopRequest, loopToSteer, type RequestArguments } from './loop-requests.ts';
import { outdatedWarning, planStart } from './loop-start.ts';
import { nodeDetail } from './loop-work.ts';
import type { Invocation, SlashCommand } from './slash-command.ts';

export const SLASH_COMMANDS: SlashCommand[] = [
  { name: 'todolist-loop', description: 'Run a task graph to verified completion: [file] [--fresh]', run: start },
  GRAPH_BUILD,
  { name: 'loop-status', description: "Show the loop's progress", run: status },
  { name: 'loop-show', description: "Show what a node's attempts did: NODE", run: show },
  ...LOOP_REQUESTS.map((request) => ({
    name: request.slash,
    description: [request.description, request.usage].filter(Boolean).join(': '),
    run: (call: Invocation) => ask(request, call),
  })),
  { name: 'loop-cleanup', description: `${CLEANUP_DESCRIPTION}: [--all]`, run: cleanup },
];

/** Runs the command, and shows its answer or its error. */
export async function runSlash(command: SlashCommand, call: Invocation): Promise<void> {
  const text = await command.run({ ...call, args: call.args.trim() }).catch(explain);
  if (text) await call.parent.tell(call.session, printable(text));
}

/** An argument as a file or node name: people quote one that has spaces, and the host completes a file after `@`. */
function unquoted(args: string): string {
  return args.replace(/^(["'])(.*)\1$/s, '$2');
}

async function start(call: Invocation): Promise<string> {
  const { project, directory, session, host, liveness } = call;
  const flags = /(^|\s+)--(fresh|yes)(?=\s|$)/g;
  const given = [...call.args.matchAll(flags)].map(([, , name]) => name);
  const rest = call.args.replace(flags, '').trim();
  const [, option] = /(?:^|\s)(--\w+)/.exec(rest) ?? [];
  if (option)
    throw new LmasError(`/todolist-loop does not take ${option}.`, 'Set it in the graph, or use `lmas loop run`.');
  const file = unquoted(rest.replace(/^@/, '')).replace(/^@/, '') || undefined;
  const plan = await planStart(project, {
    file,
    cwd: directory,
    fresh: given.includes('fresh'),
    confirm: async () => given.includes('yes'),
  });
  if (plan.do === 'start') {
    const { inputs } = plan;
    const origin = { host, session, directory, holder: liveness.announce(), branch: await currentBranch(project.root) };
    await startLoop(project, inputs, origin, { onCreated: call.hint });
    const started = `Started the loop of ${inputs.file.path}, with ${counted(inputs.graph.nodes.length, 'node')}.`;
    return joinLines(...plan.lines, `${started} This chat stays free. See /loop-status, or stop it by /pause-loop.`);
  }
  if (plan.do === 'resume') {
    takeOver(call, plan.log);
    await resumeIfOpen(call.contextOf(plan.log));
    call.hint();
  }
  return joinLines(
    ...plan.lines,
    plan.do === 'show' && alreadyEnded(plan.log, 'session'),
    describeLoop(loopSummary(plan.log), 'session'),
  );
}

/** Splits `--loop ID` from the other arguments. After the first, it may be the user's own text unless it has a whole id. */
function loopAndRest(args: string): { loop?: string; rest: string } {
  const [option = '', loop] = /^--loop[\s=]+(\S+)/.exec(args) ?? /\s--loop[\s=]+(loop_\S+)/.exec(args) ?? [];
  return { loop, rest: args.replace(option, '').trim() };
}

async function status({ project, args }: Invocation): Promise<string> {
  const { loop } = loopAndRest(args);
  const log = loop === undefined ? latestSoundLoop(project) : requireSound(findLoop(project, loop));
  return log
    ? joinLines(outdatedWarning(log, '/loop-amend'), loopStatus(log, 'session'))
    : 'There is no loop. Start one by /todolist-loop.';
}

async function show({ project, args }: Invocation): Promise<string> {
  const { loop, rest } = loopAndRest(args);
  return showNode(nodeDetail(requireSound(findLoop(project, loop)), unquoted(rest)));
}

async function ask(request: LoopRequest, call: Invocation): Promise<string> {
  const { loop: id, rest } = loopAndRest(call.args);
  const context = await loopToSteer(call.project, id);
  const { log } = context;
  const before = log.state.loop.value;
  if (request.needsDriver) takeOver(call, log);
  const done = await request.run(context, parseArguments(request, rest, log.state));
  call.hint();
  const { loop, opening, driver } = log.state;
  const isAnnounced =
    (before === 'running' || before === 'paused') && loop.value !== before && loop.value !== 'running';
  const isAnnouncedHere = isAnnounced && opening.session === call.session && log.world.jobs.isAlive(driver);
  return joinLines(
    done,
    outdatedWarning(log, '/loop-amend'),
    !isAnnouncedHere && describeLoop(loopSummary(log), 'session'),
  );
}

function parseArguments({ usage }: LoopRequest, args: string, state: LoopState): RequestArguments {
  if (usage === '[--yes]') return { confirm: async () => args === '--yes' };
  if (usage === 'NODE [TEXT]') return nodeAndText(args, state);
  if (usage !== '[--node NODE] TEXT') return { node: unquoted(args) };
  return /^--node[\s=]/.test(args) ? nodeAndText(args.replace(/^--node[\s=]+/, ''), state) : { text: args };
}

/** A node's id may have spaces, so the longest one that the arguments begin with is meant. */
function nodeAndText(args: string, { nodes }: LoopState): RequestArguments {
  const [id] = [...nodes.keys()]
    .filter((each) => `${args.normalize()} `.startsWith(`${each} `))
    .sort((a, b) => b.length - a.length);
  if (id !== undefined) return { node: id, text: args.normalize().slice(id.length) };
  const [first = ''] = /^(["']).*?\1|^\S*/s.exec(args) ?? [];
  return { node: unquoted(first), text: args.slice(first.length) };
}

/** Reserves an undriven loop for this host, which may be one that does not adopt loops by itself. */
function takeOver({ host, liveness, session }: Invocation, log: LoopLog): void {
  if (log.world.jobs.isAlive(log.state.driver)) return;
  requireHost(log, host);
  if (hasMoved(log)) recordMove(log, session);
  reserveLoop(log, liveness.announce());
}

async function cleanup({ project, agents, args }: Invocation): Promise<string> {
  if (args !== '' && args !== '--all') throw new LmasError(`/loop-cleanup does not take "${args}".`, 'It takes --all.');
  return describeCleanup(
    project,
    await cleanUp(project, args === '--all', (session) => agents(session.agent).abort(session)),
  );
}
