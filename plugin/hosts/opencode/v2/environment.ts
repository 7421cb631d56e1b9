import { nanoid } from 'nanoid';
import { LmasError } from '../../../../runtime/errors.ts';
import type { Context } from './api.ts';

/**
 * Reads the environment that a session's shell gets, for which the host has no call. Its shell tool is begun, and
 * stopped in the hook that sees the environment, before any permission is asked for or any process started.
 */
export async function environmentReader(host: Context): Promise<(sessionID: string) => Promise<NodeJS.ProcessEnv>> {
  const seen = new Map<string, NodeJS.ProcessEnv | undefined>();
  await host.shell.hook('create.before', ({ command, env }) => {
    const mark = [...seen.keys()].find((line) => command.includes(line));
    if (mark === undefined) return;
    seen.set(mark, env);
    throw new Error('lmas only wanted the environment.');
  });

  return async (sessionID: string): Promise<NodeJS.ProcessEnv> => {
    const id = `lmas_${nanoid()}`;
    const command = `exit 0 # ${id}`;
    const tool = (await host.tool.list()).find((each) => each.id === 'shell');
    seen.set(command, undefined);
    const call = { sessionID, agent: 'build', messageID: `msg_${id}`, id, progress: async (): Promise<void> => {} };
    await tool?.execute({ command }, call).catch(() => {});
    const env = seen.get(command);
    seen.delete(command);
    if (env) return env;
    throw new LmasError("OpenCode did not reveal its shell's environment.", 'See `lmas doctor`.');
  };
}
