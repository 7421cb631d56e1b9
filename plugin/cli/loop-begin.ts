import { isOpen } from '../../machines/loop/state.ts';
import { requireHost, resumeIfOpen } from '../../runtime/loops/requests.ts';
import { endedLoopOf, loopToResume, readInputs, startLoop, unfinishedLoop } from '../../runtime/loops/start.ts';
import { type LoopLog, loopStore } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { saveWebhook } from '../../runtime/system/webhook.ts';
import { counted, oneLine } from '../../runtime/text.ts';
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
  return (await resume(project, request, openDriver)) ?? start(project, request, openDriver);
}

async function start(project: Project, { file, id, notifyUrl }: TerminalLoop, openDriver: OpenDriver): Promise<Begun> {
  const { warnings, ...inputs } = readInputs(project, file, process.cwd());
  const last = id === undefined ? endedLoopOf(project, inputs) : undefined;
  if (last) {
    console.error(alreadyEnded(last, 'terminal'));
    return { log: last, from: last.length };
  }
  const directory = project.root;
  const driver = await openDriver(directory);
  say(...warnings, `Starting the loop of ${inputs.file.path}, with ${counted(inputs.graph.nodes.length, 'node')}.`);
  const { openCode } = driver;
  const [session = ''] = await Promise.all([
    openCode?.createSession(`Loop of ${inputs.file.path}`),
    openCode?.loadOptions(),
  ]);
  const onCreated = (log: LoopLog): void => {
    if (notifyUrl) saveWebhook(log.dir, notifyUrl);
    driver.takeOver(log);
  };
  const origin = { host: driver.host, session, directory, holder: driver.token };
  return { log: await startLoop(project, inputs, origin, { id, onCreated }), from: 0 };
}

async function resume(
  project: Project,
  { file, id, notifyUrl }: TerminalLoop,
  openDriver: OpenDriver,
): Promise<Begun | undefined> {
  const { log, warnings = [] } = loopToResume(project, file, process.cwd()) ?? {};
  if (log && id !== undefined && log.id !== id) throw unfinishedLoop(log);
  if (!log) {
    const ended = id === undefined ? undefined : loopStore(project).open(id);
    return ended?.isReadable ? { log: ended, from: ended.length } : undefined;
  }
  const { opening, loop } = log.state;
  const from = log.length;
  const driver = await openDriver(opening.host === TERMINAL ? undefined : opening.directory);
  requireHost(log, driver.host);
  say(...warnings, `Going on with the loop of ${opening.file.path}.`);
  if (!isOpen(log.refresh().state)) return { log, from };
  if (notifyUrl) saveWebhook(log.dir, notifyUrl);
  if (!loop.context.defaultModels) await driver.openCode?.loadOptions();
  // Before the service is reached, which would load the project and take the loop itself.
  driver.takeOver(log);
  await resumeIfOpen(log);
  await driver.openCode?.shareEnvironment(opening.session);
  return { log, from };
}

function say(...lines: string[]): void {
  for (const line of lines) console.error(oneLine(line));
}
