import * as z from 'zod';
import { FifoToken } from '../../../../runtime/system/process/liveness.ts';
import type { OpenCodeProgram } from '../shared/find.ts';
import { type LoopHost, requirePlugin } from '../shared/loop-host.ts';
import { type PrivateServer, startPrivateServer } from '../shared/private-server.ts';
import { type Api, serverApi } from '../shared/server-api.ts';

export const OPENCODE_1 = 'OpenCode 1';

/** Names, to the plugin in a private server, the presence of the terminal that the server belongs to. */
export const TERMINAL_VARIABLE = 'LMAS_TERMINAL';

/** A server of this process's own, so that no TUI has to be open and none that is gets the loop. */
export function privateLoopHost(program: OpenCodeProgram): LoopHost {
  const liveness = new FifoToken();
  const holder = liveness.announce();
  let server: PrivateServer | undefined;

  async function start(directory: string): Promise<Api> {
    await server?.stop();
    const env = { ...process.env, [TERMINAL_VARIABLE]: holder };
    // Detached, or Ctrl-C would kill it in mid-turn before the loop is paused.
    server = await startPrivateServer(program, { cwd: directory, env, detached: true });
    const api = serverApi({ url: server.url, credentials: `opencode:${server.password}` }, directory);
    await requirePlugin(() => api('GET', '/command'));
    return api;
  }

  return {
    name: OPENCODE_1,
    holder,
    async createSession(directory, title): Promise<string> {
      const api = await start(directory);
      return z.object({ id: z.string() }).parse(await api('POST', '/session', { title })).id;
    },
    load: async ({ directory }) => void (await start(directory)),
    async close(): Promise<void> {
      await server?.stop();
      liveness.withdraw();
    },
  };
}
