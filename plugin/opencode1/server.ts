import { explain } from '../../runtime/errors.ts';
import { packagePath } from '../../runtime/package.ts';
import { openInstance } from '../opencode/instance.ts';
import { type Hooks, inProcessApi, type PluginInput } from './api.ts';
import { guardHooks } from './guard.ts';
import { Shell1 } from './shell.ts';
import { CANCEL_PERMISSION, hostTools } from './tools.ts';
import { waker1 } from './wake.ts';

/** Must not wait for a call to the host, which answers none until this has returned. */
export async function server(host: PluginInput): Promise<Hooks> {
  const api = inProcessApi(host, host.directory);
  const shell = new Shell1(host, api);
  const instance = openInstance({
    major: '1',
    directory: host.directory,
    isLongLived: isLongLived(process.argv),
    waker: waker1((directory) => inProcessApi(host, directory)),
    onError: (error) =>
      api('POST', '/log', { service: 'lmas', level: 'error', message: explain(error) }).catch(() => {}),
  });

  return {
    ...guardHooks(instance),
    tool: hostTools(instance, api, shell),

    async config(config): Promise<void> {
      shell.configured = config.shell;
      config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), packagePath('plugin/skills')] };
      config.permission = {
        ...config.permission,
        [CANCEL_PERMISSION]: config.permission?.[CANCEL_PERMISSION] ?? 'ask',
      };
    },

    async 'shell.env'({ cwd, sessionID }, { env }): Promise<void> {
      Object.assign(env, instance.shellVariables(sessionID));
      if (sessionID === undefined) shell.noteVariables(cwd, env);
    },

    async event({ event }): Promise<void> {
      if (event.type === 'session.idle') instance.hint();
    },

    dispose: instance.close,
  };
}

/** The TUI runs its server in a worker. Everything else names its subcommand. */
function isLongLived(argv: readonly string[]): boolean {
  const subcommand = argv.find((word) => ['run', 'debug', 'serve', 'web', 'acp'].includes(word));
  return subcommand ? subcommand !== 'run' && subcommand !== 'debug' : Boolean(argv.at(-1)?.endsWith('worker.js'));
}
