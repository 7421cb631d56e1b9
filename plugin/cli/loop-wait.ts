import { awaitsDriver, STOP_MS } from '../../runtime/loops/requests.ts';
import { latestLoop } from '../../runtime/loops/store.ts';
import type { Session } from '../../runtime/ports/agent.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { oneLine } from '../../runtime/text.ts';

/** A driver and an agent that are well have stopped by then. */
const MOMENT_MS = 2000;

/** Awaits `work`, and says on stderr if the loop's driver holds it up. */
export async function waitingForDriver<T>(project: Project, work: Promise<T>): Promise<T> {
  const looking = setInterval(() => {
    const log = latestLoop(project);
    if (!log?.isReadable || !awaitsDriver(log)) return;
    clearInterval(looking);
    console.error(`Waiting up to ${STOP_MS / 1000} seconds for the loop's driver to stop its turns.`);
  }, MOMENT_MS);
  return work.finally(() => clearInterval(looking));
}

/** Awaits the abort of a session, and says on stderr if that takes long. */
export async function waitingForAbort({ agent, id }: Session, abort: Promise<void>): Promise<void> {
  const timer = setTimeout(() => console.error(oneLine(`Waiting for ${agent} to stop the session ${id}.`)), MOMENT_MS);
  return abort.finally(() => clearTimeout(timer));
}
