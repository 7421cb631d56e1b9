import * as z from 'zod';
import { loopDefinition } from '../../../../machines/loop/log.ts';
import { LmasError } from '../../../../runtime/errors.ts';
import { awaitClaim } from '../../../../runtime/loops/start.ts';
import type { LoopLog } from '../../../../runtime/loops/store.ts';
import { exec } from '../../../../runtime/system/process/exec.ts';
import { isAlive } from '../../../../runtime/system/process/liveness.ts';
import { clip } from '../../../../runtime/text.ts';
import type { OpenCodeProgram } from '../shared/find.ts';
import { type LoopHost, requirePlugin } from '../shared/loop-host.ts';
import { type Api, runningService, serverApi } from '../shared/server-api.ts';

export const OPENCODE_2 = 'OpenCode 2';

const START_LIMIT_MS = 120_000;

const Listing = z.object({ data: z.array(z.unknown()) });
const Created = z.object({ data: z.object({ id: z.string() }) });

/** The background service, which is started if need be and left running, as OpenCode itself does. */
export function serviceLoopHost(program: OpenCodeProgram): LoopHost {
  async function reach(directory: string): Promise<Api> {
    const started = runningService()
      ? undefined
      : await exec(program.path, ['service', 'start'], { timeoutMs: START_LIMIT_MS });
    const service = runningService();
    if (service) {
      const api = serverApi(service, directory);
      await loadProject(api);
      return api;
    }
    const why = clip(started?.failure ?? 'it is not running', 300);
    throw new LmasError(`OpenCode's service did not start: ${why}.`, 'Run `opencode service start` to see why.');
  }

  return {
    name: OPENCODE_2,
    async createSession(directory, title): Promise<string> {
      const api = await reach(directory);
      const { id } = Created.parse(await api('POST', '/api/session', { title, location: { directory } })).data;
      await shareEnvironment(api, id, process.env);
      return id;
    },
    load: async ({ directory, session }) => shareEnvironment(await reach(directory), session, process.env),
    close: async (): Promise<void> => {},
  };
}

/** Until a project's plugins are active the service lists none, not even its own. */
async function loadProject(api: Api): Promise<void> {
  const list = async (path: string): Promise<unknown[]> => Listing.parse(await api('GET', path)).data;
  await requirePlugin(async () => ((await list('/api/plugin')).length > 0 ? list('/api/command') : undefined));
}

/** The service has an environment of its own. A session's shell gets the user's only if it is told. */
export async function shareEnvironment(api: Api, session: string, variables: NodeJS.ProcessEnv): Promise<void> {
  await api('PUT', `/api/session/${encodeURIComponent(session)}/environment`, { variables });
}

/** Has a running service load the project again, if it unloaded it while the loop was paused or waiting. */
export async function recallDriver(log: LoopLog): Promise<void> {
  const { opening, driver } = log.state;
  if (opening.host !== OPENCODE_2 || isAlive(driver) || loopDefinition.isFinished(log.state)) return;
  const service = runningService();
  if (!service) return;
  await loadProject(serverApi(service, opening.directory));
  await awaitClaim(log);
}

/** A session of the service goes on working when its driver has died. */
export async function interruptInService(session: string): Promise<void> {
  const service = runningService();
  if (service) await serverApi(service, '/')('POST', `/api/session/${encodeURIComponent(session)}/interrupt`);
}
