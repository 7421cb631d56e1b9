import { parse as parseJsonc } from 'jsonc-parser';
import * as z from 'zod';
import { packagePath } from '../../../runtime/package.ts';
import type { Transcript } from '../../../runtime/ports/agent.ts';
import type { Project } from '../../../runtime/ports/project.ts';
import type { Engine } from '../shared/host.ts';
import { type Client, requireSession } from './shared/client.ts';
import { packageOf, pluginNames, serverConfigs } from './shared/config-files.ts';
import { agentOver } from './shared/engine.ts';
import type { OpenCodeProgram } from './shared/find.ts';
import { endShellCommands } from './shared/leftovers.ts';
import type { Isolation } from './shared/open-session.ts';
import { privateSource, serveArguments } from './shared/private-server.ts';
import type { Api } from './shared/server-api.ts';
import { connect1 } from './v1/over-http.ts';
import { connect2 } from './v2/over-http.ts';
import { serviceSource } from './v2/service.ts';

const InlineConfig = z.looseObject({ plugin: z.array(z.unknown()).default([]) }).catch({ plugin: [] });

/** OpenCode as a process outside it sees it. Nothing is started before a call needs it. */
export type OutsideClient = { client: Client; api: Api; engine: Engine };

/** `config` is what lmas adds to a private server's configuration. Without it, this is OpenCode 2's service. */
export type ConnectOptions = { directory: string; config?: { plugin: string[] }; isolation?: Isolation };

export function connect(
  project: Project,
  program: OpenCodeProgram,
  { directory, config, isolation }: ConnectOptions,
): OutsideClient {
  const env = config && { ...environmentWith(config), ...(isolation && { OPENCODE_DISABLE_PROJECT_CONFIG: '1' }) };
  const source = env ? privateSource(program, { cwd: directory, env }) : serviceSource(program);
  const { client, connection } = (program.major === 1 ? connect1 : connect2)(source, directory);
  const agent = agentOver(client, project, isolation);
  const { path, version } = program;
  const engine: Engine = {
    ...agent,
    // A private server that is not running has no turn to stop, so it is not started for that.
    abort: (session) => (config && !connection.isOpen ? endShellCommands(session.id) : agent.abort(session)),
    async transcript({ id }): Promise<Transcript> {
      const [{ rules }, messages] = await Promise.all([requireSession(client, id), client.messages(id)]);
      return {
        executable: path,
        version,
        argv: [path, ...serveArguments(program)],
        config: { ...config, rules },
        messages,
      };
    },
    close: () => connection.close(),
  };
  return { client, api: connection.apiIn(directory), engine };
}

/** What a private server needs in its configuration: the plugin, which holds a reader to its limits, unless the user has it. */
export function pluginConfig({ major }: OpenCodeProgram): { plugin: string[] } {
  const isListed = serverConfigs(major).some((config) =>
    pluginNames(config).some((name) => packageOf(config, name) === 'lmas'),
  );
  return { plugin: isListed ? [] : [packagePath('.').replace(/\/$/, '')] };
}

/** This process's environment, with `config` added to the configuration that the user may already have in it. */
function environmentWith(config: { plugin: string[] }): NodeJS.ProcessEnv {
  const users = InlineConfig.parse(parseJsonc(process.env.OPENCODE_CONFIG_CONTENT || '{}'));
  const plugin = [...users.plugin, ...config.plugin];
  // In OpenCode 1 even an empty list would replace the user's.
  const merged = { ...users, ...config, plugin: plugin.length > 0 ? plugin : undefined };
  return { ...process.env, OPENCODE_CONFIG_CONTENT: JSON.stringify(merged) };
}
