import { printError } from '../../runtime/errors.ts';
import { driveLoops } from '../../runtime/loops/drive.ts';
import { reserveLoop } from '../../runtime/loops/requests.ts';
import type { LoopLog } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { loopContext } from '../commands/loop-context.ts';
import { openAgents } from '../hosts/all.ts';
import type { LoopHost } from '../hosts/opencode/loop-host.ts';
import { lazyEngine } from '../hosts/shared/lazy-engine.ts';
import { phraseNotice } from '../render/loop.ts';

/** The `host` of a loop that has no role on OpenCode, and so no parent session. */
export const TERMINAL = 'terminal';

/** This process as the driver of the one loop that is kept for it. */
export type TerminalDriver = {
  host: string;
  openCode: LoopHost | undefined;
  /** The token to name as a loop's holder. */
  token: string;
  /** Drives the loop from now on, unless a living process does. */
  takeOver(log: LoopLog): void;
  stop(): Promise<void>;
};

/** `parentIn` is the folder of the loop's parent session, if it has one. */
export async function startDriver(project: Project, parentIn: string | undefined): Promise<TerminalDriver> {
  const loadOpenCode = async (): Promise<LoopHost> =>
    (await import('../hosts/opencode/loop-host.ts')).openLoopHost(project, parentIn ?? project.root);
  const openCode = parentIn === undefined ? undefined : await loadOpenCode();
  // A loop that began without OpenCode may be amended to give it a role.
  const openCodeAgent = openCode?.agent ?? lazyEngine(async () => (await loadOpenCode()).agent);
  const others = openAgents(project);
  const liveness = project.world.jobs.newToken();
  const token = liveness.announce();
  const host = openCode?.name ?? TERMINAL;
  const follower = driveLoops(
    {
      project,
      host,
      agents: (name) => (name === 'opencode' ? openCodeAgent : others.agents(name)),
      parent: openCode?.parent,
      contextOf: (log) => loopContext(project, log),
      liveness,
      adoptsOrphans: false,
      phrase: phraseNotice,
    },
    printError,
  );
  return {
    host,
    openCode,
    token,
    takeOver(log): void {
      const { isAlive } = project.world.jobs;
      if (isAlive(log.state.driver)) return;
      // Two terminals that each took it from the other would never let either claim it.
      if (!isAlive(log.state.holder)) reserveLoop(log, token);
      follower.hint();
    },
    async stop(): Promise<void> {
      await follower.stop();
      await Promise.all([openCodeAgent.close(), others.close()]);
      // Last, or another driver could start a turn beside one that is still ending here.
      liveness.withdraw();
    },
  };
}
