import { explain } from '../../../../runtime/errors.ts';
import { packagePath } from '../../../../runtime/package.ts';
import { openInstance } from '../shared/instance.ts';
import type { PluginOptions } from '../shared/loops.ts';
import { SEARCH_TOOL } from '../shared/rights.ts';
import type { Api } from '../shared/server-api.ts';
import { type Hooks, inProcessApi, type PluginInput } from './api.ts';
import { guardHooks } from './guard.ts';
import { loopHooks } from './loop-hooks.ts';
import { sessionPath } from './messages.ts';
import { Shell1 } from './shell.ts';
import { CANCEL_PERMISSION, hostTools } from './tools.ts';
import { putWakesInOrder, waker1 } from './wake.ts';

/** Must not wait for a call to the host, which answers none until this has returned. */
export async function server(host: PluginInput, options?: PluginOptions): Promise<Hooks> {
  const api = inProcessApi(host, host.directory);
  const shell = new Shell1(host, api);
  const apiIn = (directory: string): Api => inProcessApi(host, directory);
  const onError = (error: unknown): unknown =>
    api('POST', '/log', { service: 'lmas', level: 'error', message: explain(error) }).catch(() => {});
  const instance = openInstance({
    major: '1',
    directory: host.directory,
    isLongLived: isLongLived(process.argv),
    waker: waker1(apiIn),
    readSession: (session) => api('GET', sessionPath(session)),
    onError,
  });
  const guard = guardHooks(instance);
  const shellEnvironment = (): Promise<NodeJS.ProcessEnv> => shell.environment(host.directory);
  const loops = loopHooks(instance, { directory: host.directory, apiIn, shellEnvironment }, options, onError);

  return {
    ...guard,
    tool: hostTools(instance, api, shell),

    async config(config): Promise<void> {
      shell.configured = config.shell;
      loops.config(config);
      config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), packagePath('plugin/skills')] };
      config.permission = {
        ...config.permission,
        [CANCEL_PERMISSION]: config.permission?.[CANCEL_PERMISSION] ?? 'ask',
      };
      // This hides it from all but a loop's readers, whose sessions allow it. An agent's rules override the config's.
      for (const { permission } of [config, ...Object.values(config.agent ?? {})])
        if (permission) permission[SEARCH_TOOL] = 'deny';
    },

    async 'shell.env'({ cwd, sessionID }, { env }): Promise<void> {
      Object.assign(env, instance.shellVariables(sessionID));
      if (sessionID === undefined) shell.noteVariables(cwd, env);
    },

    async event({ event }): Promise<void> {
      if (event.type === 'session.idle') instance.hint();
      await loops.event(event);
    },

    'experimental.chat.messages.transform': async (_, { messages }) => putWakesInOrder(messages),

    'command.execute.before': loops.beforeCommand,

    async 'chat.message'(input, output): Promise<void> {
      await loops.message(input.sessionID, output.parts);
      await guard['chat.message'](input, output);
      await instance.noteSession(input.sessionID);
    },

    dispose: () => loops.dispose().finally(instance.close),
  };
}

/** The TUI runs its server in a worker. Everything else names its subcommand. */
function isLongLived(argv: readonly string[]): boolean {
  const subcommand = argv.find((word) => ['run', 'debug', 'serve', 'web', 'acp'].includes(word));
  return subcommand ? subcommand !== 'run' && subcommand !== 'debug' : Boolean(argv.at(-1)?.endsWith('worker.js'));
}
