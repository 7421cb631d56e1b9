import type { Inputs } from '../../machines/loop/events.ts';
import { isOpen } from '../../machines/loop/state.ts';
import { currentBranch } from '../../runtime/git/repository.ts';
import { readInputs } from '../../runtime/loops/inputs.ts';
import { requireHost, resumeIfOpen } from '../../runtime/loops/requests.ts';
import { startLoop } from '../../runtime/loops/start.ts';
import { type LoopLog, loopStore, requireWritable } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { saveWebhook } from '../../runtime/system/webhook.ts';
import { counted, oneLine } from '../../runtime/text.ts';
import { loopContext } from '../commands/loop-context.ts';
import { planStart } from '../commands/loop-start.ts';
import { alreadyEnded } from '../render/loop.ts';
import { TERMINAL, type TerminalDriver } from './loop-driver.ts';

export type TerminalLoop = {
  /** Relative to the current folder. Without it, the unfinished loop or the first of the usual files. */
  file?: string;
  /** Choose one to start a loop at most once: if it exists, it is the one that goes on. */
  id?: string;
  notifyUrl?: string;
};

/** Called at most once, and not for a loop that has ended. */
export type OpenDriver = (openCodeIn: string | undefined) => Promise<TerminalDriver>;

/** `from` is the first record that is news. */
type Begun = { log: LoopLog; from: number };

/** Goes on with the project's unfinished loop, or starts a new one. */
export async function beginLoop(project: Project, request: TerminalLoop, openDriver: OpenDriver): Promise<Begun> {
  const { file, id } = request;
  const known = id === undefined ? undefined : loopStore(project).open(id);
  if (known?.isReadable)
    return isOpen(known.state)
      ? resume(project, requireWritable(project, known), request, openDriver)
      : { log: known, from: known.length };
  if (id !== undefined) {
    const { warnings, ...inputs } = readInputs(project, file, process.cwd());
    say(...warnings);
    return start(project, inputs, request, openDriver);
  }
  const plan = await planStart(project, { file, cwd: process.cwd() });
  say(...plan.lines);
  if (plan.do === 'start') return start(project, plan.inputs, request, openDriver);
  if (plan.do === 'resume') return resume(project, plan.log, request, openDriver);
  console.error(alreadyEnded(plan.log, 'terminal'));
  return { log: plan.log, from: plan.log.length };
}

async function start(
  project: Project,
  inputs: Inputs,
  { id, notifyUrl }: TerminalLoop,
  openDriver: OpenDriver,
): Promise<Begun> {
  const directory = project.root;
  const driver = await openDriver(directory);
  say(`Starting the loop of ${inputs.file.path}, with ${counted(inputs.graph.nodes.length, 'node')}.`);
  const { openCode } = driver;
  const [session = ''] = await Promise.all([
    openCode?.createSession(`Loop of ${inputs.file.path}`),
    openCode?.loadOptions(),
  ]);
  const onCreated = (log: LoopLog): void => {
    if (notifyUrl) saveWebhook(log.dir, notifyUrl);
    driver.takeOver(log);
  };
  const origin = {
    host: driver.host,
    session,
    directory,
    holder: driver.token,
    branch: await currentBranch(project.root),
  };
  return { log: await startLoop(project, inputs, origin, { id, onCreated }), from: 0 };
}

async function resume(
  project: Project,
  log: LoopLog,
  { notifyUrl }: TerminalLoop,
  openDriver: OpenDriver,
): Promise<Begun> {
  const { opening, isPrepared } = log.state;
  const from = log.length;
  const driver = await openDriver(opening.host === TERMINAL ? undefined : opening.directory);
  requireHost(log, driver.host);
  say(`Going on with the loop of ${opening.file.path}.`);
  if (!isOpen(log.refresh().state)) return { log, from };
  if (notifyUrl) saveWebhook(log.dir, notifyUrl);
  if (!isPrepared) await driver.openCode?.loadOptions();
  // Before the service is reached, which would load the project and take the loop itself.
  driver.takeOver(log);
  await resumeIfOpen(loopContext(project, log));
  if (opening.session !== undefined) await driver.openCode?.shareEnvironment(opening.session);
  return { log, from };
}

function say(...lines: string[]): void {
  for (const line of lines) console.error(oneLine(line));
}
