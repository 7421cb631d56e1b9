import { isOpen } from '../../machines/loop/state.ts';
import { requireHost, reserveLoop, resumeIfOpen } from '../../runtime/loops/requests.ts';
import {
  endedLoopOf,
  loopToResume,
  prepareIndex,
  readInputs,
  startLoop,
  unfinishedLoop,
} from '../../runtime/loops/start.ts';
import { type LoopLog, loopStore } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { saveWebhook } from '../../runtime/system/webhook.ts';
import { counted, oneLine } from '../../runtime/text.ts';
import { findOpenCode } from '../hosts/opencode/shared/find.ts';
import type { LoopHost } from '../hosts/opencode/shared/loop-host.ts';
import { privateLoopHost } from '../hosts/opencode/v1/loop-host.ts';
import { serviceLoopHost } from '../hosts/opencode/v2/loop-host.ts';
import { alreadyEnded } from '../render/loop.ts';
import { watchLoop } from './loop-watch.ts';

export type TerminalLoop = {
  /** Relative to the current folder. Without it, the unfinished loop or the first of the usual files. */
  file?: string;
  /** Choose one to start a loop at most once: if it exists, it is the one that goes on. */
  id?: string;
  notifyUrl?: string;
};

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/**
 * Starts or resumes a loop in the `opencode` on PATH, with progress on stderr. Returns when the loop has ended, is
 * paused, or waits for a person who cannot be asked here.
 */
export async function runLoopInTerminal(project: Project, request: TerminalLoop): Promise<LoopLog> {
  const interrupt = new AbortController();
  const onSignal = (): void => interrupt.abort();
  let opening: Promise<LoopHost> | undefined;
  const host = (): Promise<LoopHost> => {
    opening ??= findOpenCode().then((program) => (program.major === 1 ? privateLoopHost : serviceLoopHost)(program));
    return opening;
  };
  // Once only: a second Ctrl-C ends this process at once.
  for (const signal of STOP_SIGNALS) process.once(signal, onSignal);
  try {
    const { log, from } = (await resume(project, request, host)) ?? (await start(project, request, host));
    await watchLoop(project, log.id, { from, host, interrupt: interrupt.signal });
    return log.refresh();
  } finally {
    await (await opening?.catch(() => undefined))?.close();
    for (const signal of STOP_SIGNALS) process.off(signal, onSignal);
  }
}

/** `from` is the first record that is news. */
type Begun = { log: LoopLog; from: number };

async function start(
  project: Project,
  { file, id, notifyUrl }: TerminalLoop,
  openHost: () => Promise<LoopHost>,
): Promise<Begun> {
  const { warnings, ...inputs } = readInputs(project, file, process.cwd());
  const last = id === undefined ? endedLoopOf(project, inputs) : undefined;
  if (last) {
    console.error(alreadyEnded(last, 'terminal'));
    return { log: last, from: last.length };
  }
  const host = await openHost();
  say(...warnings, `Starting the loop of ${inputs.file.path}, with ${counted(inputs.graph.nodes.length, 'node')}.`);
  const directory = project.root;
  prepareIndex(project);
  const session = await host.createSession(directory, `Loop of ${inputs.file.path}`);
  const origin = { host: host.name, session, directory, holder: host.holder };
  const onCreated = ({ dir }: LoopLog): void => void (notifyUrl && saveWebhook(dir, notifyUrl));
  return { log: await startLoop(project, inputs, origin, { id, onCreated }), from: 0 };
}

async function resume(
  project: Project,
  { file, id, notifyUrl }: TerminalLoop,
  openHost: () => Promise<LoopHost>,
): Promise<Begun | undefined> {
  const { log, warnings = [] } = loopToResume(project, file, process.cwd()) ?? {};
  if (log && id !== undefined && log.id !== id) throw unfinishedLoop(log);
  if (!log) {
    const ended = id === undefined ? undefined : loopStore(project).open(id);
    return ended?.isReadable ? { log: ended, from: ended.length } : undefined;
  }
  const { opening } = log.state;
  const from = log.length;
  const host = await openHost();
  requireHost(log, host.name);
  say(...warnings, `Going on with the loop of ${opening.file.path}.`);
  if (!isOpen(log.refresh().state)) return { log, from };
  if (notifyUrl) saveWebhook(log.dir, notifyUrl);
  // A host of our own is started only if the loop turns out to need one. A shared one must get our environment now.
  if (host.holder) reserveLoop(log, host.holder);
  else await host.load(opening);
  await resumeIfOpen(log);
  return { log, from };
}

function say(...lines: string[]): void {
  for (const line of lines) console.error(oneLine(line));
}
