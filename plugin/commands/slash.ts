import { explain, LmasError } from '../../runtime/errors.ts';
import type { Driver } from '../../runtime/loops/driver.ts';
import { requireHost, requireLoop, reserveLoop, resumeLoop } from '../../runtime/loops/requests.ts';
import { endedLoopOf, loopToResume, readInputs, startLoop } from '../../runtime/loops/start.ts';
import { type LoopLog, latestSoundLoop, loopSummary } from '../../runtime/loops/store.ts';
import type { Parent } from '../../runtime/ports/agent.ts';
import { isAlive } from '../../runtime/system/process/liveness.ts';
import { counted, printable } from '../../runtime/text.ts';
import { alreadyEnded, loopStatus, standing } from '../render/loop.ts';
import { GRAPH_BUILD } from './graph-build.ts';
import { CLEANUP_DESCRIPTION, cleanUp, describeCleanup } from './loop-cleanup.ts';
import { LOOP_REQUESTS, type LoopRequest } from './loop-requests.ts';

/** A slash command as it was typed in a session. `hint` makes this host's driver look at the logs now. */
export type Invocation = Driver & { parent: Parent; directory: string; session: string; args: string; hint(): void };

/** Code answers it, with no model request. What `run` returns is shown in the session. */
export type SlashCommand = { name: string; description: string; run(call: Invocation): Promise<string | undefined> };

export const SLASH_COMMANDS: SlashCommand[] = [
  { name: 'todolist-loop', description: 'Run a task graph to verified completion: [file]', run: start },
  GRAPH_BUILD,
  { name: 'loop-status', description: "Show the loop's progress", run: status },
  ...LOOP_REQUESTS.map((request) => ({
    name: request.slash,
    description: `${request.description}${request.argument ? `: ${request.argument.toUpperCase()}` : ''}`,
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
export function unquoted(args: string): string {
  return args.replace(/^(["'])(.*)\1$/s, '$2');
}

async function start(call: Invocation): Promise<string> {
  const { project, directory, session, host, liveness } = call;
  const file = unquoted(call.args).replace(/^@/, '') || undefined;
  const unfinished = loopToResume(project, file, directory);
  if (unfinished) {
    takeOver(call, unfinished.log);
    await resumeLoop(unfinished.log);
    call.hint();
    return [...unfinished.warnings, standing(loopSummary(unfinished.log), 'session')].join('\n');
  }
  const { warnings, ...inputs } = readInputs(project, file, directory);
  const ended = endedLoopOf(project, inputs);
  if (ended) return `${alreadyEnded(ended, 'session')}\n${standing(loopSummary(ended), 'session')}`;
  const origin = { host, session, directory, holder: liveness.announce() };
  await startLoop(project, inputs, origin, { onCreated: call.hint });
  const started = `Started the loop of ${inputs.file.path}, with ${counted(inputs.graph.nodes.length, 'node')}.`;
  return [...warnings, `${started} This chat stays free. See /loop-status, or stop it by /pause-loop.`].join('\n');
}

async function status({ project }: Invocation): Promise<string> {
  const log = latestSoundLoop(project);
  return log ? loopStatus(log, 'session') : 'There is no loop. Start one by /todolist-loop.';
}

async function ask(request: LoopRequest, call: Invocation): Promise<string> {
  const log = requireLoop(call.project);
  const before = log.state.loop.value;
  if (request.needsDriver) takeOver(call, log);
  const done = await request.run(call.project, log, request.argument === 'node' ? unquoted(call.args) : call.args);
  call.hint();
  const { loop, opening, driver } = log.state;
  const hasHalted = loop.value !== before && loop.value !== 'running';
  const isAnnouncedHere = hasHalted && opening.session === call.session && isAlive(driver);
  return [done, !isAnnouncedHere && standing(loopSummary(log), 'session')].filter(Boolean).join('\n');
}

/** Asked by name, even a host that would not pick a loop up by itself drives it. */
function takeOver({ host, liveness }: Invocation, log: LoopLog): void {
  if (isAlive(log.state.driver)) return;
  requireHost(log, host);
  reserveLoop(log, liveness.announce());
}

async function cleanup({ project, agents, args }: Invocation): Promise<string> {
  if (args !== '' && args !== '--all') throw new LmasError(`/loop-cleanup does not take "${args}".`, 'It takes --all.');
  return describeCleanup(
    project,
    await cleanUp(project, args === '--all', (session) => agents(session.agent).abort(session)),
  );
}
