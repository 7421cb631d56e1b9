import { explain } from '../../../../runtime/errors.ts';
import { packagePath } from '../../../../runtime/package.ts';
import type { Dependencies } from '../shared/dependencies.ts';
import { openInstance } from '../shared/instance.ts';
import { endShellCommands } from '../shared/leftovers.ts';
import { openLoops } from '../shared/loops.ts';
import type { PluginOptions } from '../shared/parent.ts';
import { SEARCH_TOOL } from '../shared/rights.ts';
import type { Api } from '../shared/server-api.ts';
import { type Hooks, inProcessApi, type PluginInput } from './api.ts';
import { Client1 } from './client.ts';
import { addCommands, markCommand, runMarkedCommand } from './commands.ts';
import { guardHooks } from './guard.ts';
import { readerHooks } from './readers.ts';
import { Shell1 } from './shell.ts';
import { CANCEL_PERMISSION, hostTools, shortenSchema } from './tools.ts';
import { putWakesInOrder, waker1 } from './wake.ts';

/** An instance gets only the events of its own folder, and a loop's roles may work in others. */
const clients = new Set<Client1>();
const sessionsWithShells = new Set<string>();

// A private server is ended when its `lmas` dies, in mid-turn too, and the host would leave its commands running.
if (process.env.LMAS_PRIVATE_SERVER && !process.argv.includes('--stdio')) {
  process.once('SIGTERM', () => {
    // The signals go out at once. Waiting for their effect would let the turn go on.
    void endShellCommands(...sessionsWithShells);
    process.exit();
  });
}

/** Must not wait for a call to the host, which answers none until this has returned. */
export async function server(
  host: PluginInput,
  options: PluginOptions | undefined,
  { openAgents, outsideWaker }: Dependencies,
): Promise<Hooks> {
  const { directory } = host;
  const apiIn = (folder: string): Api => inProcessApi(host, folder);
  const api = apiIn(directory);
  const shell = new Shell1(host, api);
  const client = new Client1(directory, apiIn);
  const onError = (error: unknown): unknown =>
    api('POST', '/log', { service: 'lmas', level: 'error', message: explain(error) }).catch(() => {});
  const instance = openInstance({
    major: 1,
    directory,
    isLongLived: isLongLived(process.argv),
    waker: waker1(apiIn),
    outsideWaker,
    client,
    onError,
  });
  const guard = guardHooks(instance, api);
  const loops = openLoops(instance, { openAgents, options, environment: () => shell.environment(directory), onError });
  clients.add(client);

  return {
    ...guard,
    ...readerHooks(instance),
    tool: hostTools(instance, api, shell),
    'tool.definition': shortenSchema,

    async config(config): Promise<void> {
      shell.configured = config.shell;
      addCommands(config);
      config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), packagePath('plugin/skills')] };
      config.permission = {
        ...config.permission,
        [CANCEL_PERMISSION]: config.permission?.[CANCEL_PERMISSION] ?? 'ask',
      };
      // This hides it from all but readers, whose sessions allow it. An agent's rules override the config's.
      for (const { permission } of [config, ...Object.values(config.agent ?? {})])
        if (permission) permission[SEARCH_TOOL] = 'deny';
    },

    async 'shell.env'({ cwd, sessionID }, { env }): Promise<void> {
      const owner = sessionID === undefined ? undefined : await instance.owners.get(sessionID);
      if (owner?.role) sessionsWithShells.add(owner.id);
      // The host puts `env` over its own environment.
      Object.assign(env, instance.shellEnvironment(sessionID, owner?.role ? { ...process.env, ...env } : env));
      if (sessionID === undefined) shell.noteVariables(cwd, env);
    },

    async event({ event }): Promise<void> {
      if (event.type === 'session.idle') instance.hint();
      for (const each of clients) each.handleEvent(event);
    },

    'experimental.chat.messages.transform': async (_, { messages }) => putWakesInOrder(messages),

    'command.execute.before': markCommand,

    async 'chat.message'(input, output): Promise<void> {
      await runMarkedCommand(loops, input.sessionID, output.parts);
      await guard['chat.message'](input, output);
      await instance.owners.find(input.sessionID).catch(onError);
    },

    async dispose(): Promise<void> {
      clients.delete(client);
      await loops.stop().finally(instance.close);
    },
  };
}

/** The TUI runs its server in a worker. Everything else names its subcommand. */
function isLongLived(argv: readonly string[]): boolean {
  const subcommand = argv.find((word) => ['run', 'debug', 'serve', 'web', 'acp'].includes(word));
  return subcommand ? subcommand !== 'run' && subcommand !== 'debug' : Boolean(argv.at(-1)?.endsWith('worker.js'));
}
