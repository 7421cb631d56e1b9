import type { Inputs } from '../../machines/loop/events.ts';
import { modelsOf } from '../../machines/loop/models.ts';
import { isOpen } from '../../machines/loop/state.ts';
import { currentBranch } from '../../runtime/git/repository.ts';
import { readInputs } from '../../runtime/loops/inputs.ts';
import { recordMove, requireHost, resumeIfOpen } from '../../runtime/loops/requests.ts';
import { startLoop } from '../../runtime/loops/start.ts';
import { hasMoved, type LoopLog, loopStore, requireWritable } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { saveWebhook } from '../../runtime/runs/webhook.ts';
import { counted, oneLine } from '../../runtime/text.ts';
import { loopContext } from '../commands/loop-context.ts';
import { planStart, type StartPlan, type StartRequest } from '../commands/loop-start.ts';
import { defaultAgent } from '../hosts/all.ts';
import { alreadyEnded } from '../render/loop.ts';
import { TERMINAL, type TerminalDriver } from './loop-driver.ts';

/** `file` is relative to the current folder. Without it, the unfinished loop or the first of the usual files. */
export type TerminalLoop = Omit<StartRequest, 'cwd'> & {
  /** Choose one to start a loop at most once: if it exists, it is the one that goes on. */
  id?: string;
  notifyUrl?: string;
};

/** Called at most once, and not for a loop that has ended. `parentIn` is the folder of its parent session, if it has one. */
export type OpenDriver = (parentIn: string | undefined) => Promise<TerminalDriver>;

/** `from` is the first record to show as progress. */
type Begun = { log: LoopLog; from: number };

/** Goes on with the project's unfinished loop, or starts a new one. */
export async function beginLoop(project: Project, request: TerminalLoop, openDriver: OpenDriver): Promise<Begun> {
  const { id } = request;
  const plan =
    id === undefined ? await planStart(project, { ...request, cwd: process.cwd() }) : planById(project, id, request);
  say(...plan.lines);
  if (plan.do === 'start') return start(project, plan.inputs, request, openDriver);
  if (plan.do === 'resume') return resume(project, plan.log, request, openDriver);
  if (id === undefined) console.error(alreadyEnded(plan.log, 'terminal'));
  return { log: plan.log, from: plan.log.length };
}

function planById(project: Project, id: string, { file, flags }: TerminalLoop): StartPlan {
  const log = loopStore(project).open(id);
  if (!log.isReadable) {
    const { warnings, ...inputs } = readInputs(project, file, process.cwd(), flags);
    return { do: 'start', inputs, lines: warnings };
  }
  return isOpen(log.state)
    ? { do: 'resume', log: requireWritable(project, log), lines: [] }
    : { do: 'show', log, lines: [] };
}

async function start(
  project: Project,
  inputs: Inputs,
  { id, notifyUrl }: TerminalLoop,
  openDriver: OpenDriver,
): Promise<Begun> {
  const { file, graph } = inputs;
  const directory = project.root;
  const agent = graph.agent ?? defaultAgent();
  const agents = new Set(modelsOf({ opening: { ...inputs, agent } }).map((model) => model.agent));
  const driver = await openDriver(agents.has('opencode') ? directory : undefined);
  say(
    `Starting the loop of ${file.path}, with ${counted(graph.nodes.length, 'node')}, on ${[...agents].join(' and ')}.`,
  );
  const [session, branch] = await Promise.all([driver.openCode?.createSession(file.path), currentBranch(project.root)]);
  const onCreated = (log: LoopLog): void => {
    if (notifyUrl) saveWebhook(log, notifyUrl);
    driver.takeOver(log);
  };
  const origin = { host: driver.host, agent, session, directory, holder: driver.token, branch };
  return { log: await startLoop(project, inputs, origin, { id, onCreated }), from: 0 };
}

async function resume(
  project: Project,
  log: LoopLog,
  { notifyUrl }: TerminalLoop,
  openDriver: OpenDriver,
): Promise<Begun> {
  const { host, directory, file } = log.state.opening;
  const from = log.length;
  const driver = await openDriver(host === TERMINAL ? undefined : directory);
  requireHost(log, driver.host);
  say(`Going on with the loop of ${file.path}.`);
  if (!isOpen(log.refresh().state)) return { log, from };
  if (notifyUrl) saveWebhook(log, notifyUrl);
  // Before OpenCode 2's service is reached, which would load the project and take the loop itself.
  driver.takeOver(log);
  // The old parent session works in a folder that is gone.
  if (hasMoved(log)) recordMove(log, await driver.openCode?.createSession(file.path));
  const { session } = log.state.opening;
  if (session !== undefined) await driver.openCode?.shareEnvironment(session);
  await resumeIfOpen(loopContext(project, log));
  return { log, from };
}

function say(...lines: string[]): void {
  for (const line of lines) console.error(oneLine(line));
}
