import type { Instance } from '../shared/instance.ts';
import type { Context } from './api.ts';

/** The hook that sets a shell's environment is not told the session, so a role's shell is recognised by its command. */
export async function addShellVariables(host: Context, { owners, shellEnvironment }: Instance): Promise<void> {
  const asked = new Map<string, { session: string; command: string }>();
  await host.tool.hook('execute.before', async ({ id, tool, sessionID, input: { command } }) => {
    if (tool !== 'shell' || typeof command !== 'string') return;
    if ((await owners.get(sessionID))?.role) asked.set(id, { session: sessionID, command });
  });
  await host.tool.hook('execute.after', ({ id }) => asked.delete(id));
  await host.shell.hook('create.before', ({ command, env }) => {
    // Another plugin may have put something before the command.
    const [id = '', call] = [...asked].find(([, each]) => command.includes(each.command)) ?? [];
    asked.delete(id);
    Object.assign(env, shellEnvironment(call?.session, env));
  });
}
