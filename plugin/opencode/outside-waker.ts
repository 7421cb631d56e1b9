import * as z from 'zod';
import type { Receipt } from '../../machines/handoff/owed.ts';
import type { Wake, Waker } from '../../runtime/host.ts';
import { findProject } from '../../runtime/log/project.ts';
import { isLoopHandoff } from '../../runtime/loops/jobs.ts';
import { waker1 } from '../opencode1/wake.ts';
import { sessionsOverHttp, waker2 } from '../opencode2/wake.ts';
import { ifFound, runningService, serverApi } from './server-api.ts';

/** Reaches a session from outside the process that it is open in. It never starts a host. */
export const outsideWaker: Required<Waker> = {
  send: async (wake) => (await reach(wake))?.send(wake) ?? reopenProject(wake),
  check: async (wake) => (await reach(wake))?.check(wake) ?? reopenProject(wake),
};

const Health1 = z.object({ healthy: z.boolean() });

async function reach({ handoff, secret }: Wake): Promise<Required<Waker> | undefined> {
  const url = handoff.address?.server;
  if (url === undefined || isLoopHandoff(findProject(handoff.directory), handoff)) return undefined;
  const api = serverApi({ url, credentials: secret }, handoff.directory);
  const isVersion1 = Health1.safeParse(await ifFound(api('GET', '/global/health'))).success;
  return isVersion1 ? waker1(() => api) : waker2(sessionsOverHttp(api));
}

/** OpenCode 2 unloads an idle project, and its plugins with it. Loaded again, the plugin delivers the wake itself. */
async function reopenProject({ handoff }: Wake): Promise<Receipt> {
  const service = handoff.address?.major === '2' ? runningService() : undefined;
  if (!service)
    return { is: 'undelivered', reason: 'OpenCode is not running; it gets the wake when it next opens the project' };
  await serverApi(service, handoff.directory)('GET', '/api/agent');
  return { is: 'undelivered', reason: 'OpenCode had unloaded the project, and was asked to load it again' };
}
