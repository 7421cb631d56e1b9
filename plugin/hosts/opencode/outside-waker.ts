import * as z from 'zod';
import type { Receipt } from '../../../machines/handoff/owed.ts';
import { explain } from '../../../runtime/errors.ts';
import { isLoopHandoff } from '../../../runtime/loops/jobs.ts';
import type { Wake, Waker } from '../../../runtime/ports/wake.ts';
import { findProject } from '../../../runtime/system/project.ts';
import { type Api, ifFound, serverApi } from './shared/server-api.ts';
import { waker1 } from './v1/wake.ts';
import { callsOverHttp } from './v2/http-calls.ts';
import { runningService } from './v2/service.ts';
import { waker2 } from './v2/wake.ts';

/** Reaches a session from outside the process that it is open in. It never starts a host. */
export const outsideWaker: Required<Waker> = {
  send: (wake) => viaServer('send', wake),
  check: (wake) => viaServer('check', wake),
};

const Health1 = z.object({ healthy: z.boolean() });
const Info2 = z.object({ version: z.string() });

async function viaServer(step: keyof Waker, wake: Wake): Promise<Receipt> {
  const { handoff, secret } = wake;
  const { server: url, major } = handoff.address ?? {};
  if (url === undefined || isLoopHandoff(findProject(handoff.directory), handoff)) return reopenProject(wake);
  const receipt = await wakerBehind(serverApi({ url, credentials: secret }, handoff.directory))
    .then((waker) => waker[step](wake))
    .catch((error: unknown): Receipt => ({ is: 'undelivered', reason: explain(error) }));
  if (!major || !('reason' in receipt)) return receipt;
  // The job was started inside OpenCode. That host has the session, even if the server at `url` does not.
  await reopenProject(wake);
  return receipt.is === 'gone' ? { is: 'undelivered', reason: `the server at ${url} lacks the session` } : receipt;
}

async function wakerBehind(api: Api): Promise<Required<Waker>> {
  if (Health1.safeParse(await ifFound(api('GET', '/global/health'))).success) return waker1(() => api);
  if (Info2.safeParse(await ifFound(api('GET', '/api/info'))).success) return waker2(callsOverHttp(api).session);
  throw new Error('the server is not OpenCode');
}

/** OpenCode 2 unloads an idle project, and its plugins with it. Loaded again, the plugin delivers the wake itself. */
async function reopenProject({ handoff }: Wake): Promise<Receipt> {
  const service = handoff.address?.major === '2' ? runningService() : undefined;
  if (!service)
    return { is: 'undelivered', reason: 'OpenCode is not running; it gets the wake when it next opens the project' };
  await serverApi(service, handoff.directory)('GET', '/api/agent');
  return { is: 'undelivered', reason: 'OpenCode had unloaded the project, and was asked to load it again' };
}
