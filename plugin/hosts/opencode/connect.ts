import { parse as parseJsonc } from 'jsonc-parser';
import * as z from 'zod';
import { packagePath } from '../../../runtime/package.ts';
import type { Agent, Session } from '../../../runtime/ports/agent.ts';
import type { Client } from './shared/client.ts';
import { packageOf, pluginNames, serverConfigs } from './shared/config-files.ts';
import type { Connection, ServerSource } from './shared/connection.ts';
import type { OpenCodeProgram } from './shared/find.ts';
import { endShellCommands } from './shared/leftovers.ts';
import { connect1 } from './v1/over-http.ts';
import { connect2 } from './v2/over-http.ts';

const InlineConfig = z.looseObject({ plugin: z.array(z.unknown()).default([]) }).catch({ plugin: [] });

/** Nothing is started until the client's first call. */
export function connect(
  { major }: OpenCodeProgram,
  source: ServerSource,
  directory: string,
): { client: Client; connection: Connection } {
  return (major === 1 ? connect1 : connect2)(source, directory);
}

/** What a private server needs in its configuration: the plugin, which holds a reader to its limits, unless the user has it. */
export function pluginConfig({ major }: OpenCodeProgram): { plugin: string[] } {
  const isListed = serverConfigs(major).some((config) =>
    pluginNames(config).some((name) => packageOf(config, name) === 'lmas'),
  );
  return { plugin: isListed ? [] : [packagePath('.').replace(/\/$/, '')] };
}

/** This process's environment, with `config` added to the configuration that the user may already have in it. */
export function environmentWith(config: { plugin: string[] }): NodeJS.ProcessEnv {
  const users = InlineConfig.parse(parseJsonc(process.env.OPENCODE_CONFIG_CONTENT || '{}'));
  const plugin = [...users.plugin, ...config.plugin];
  // In OpenCode 1 even an empty list would replace the user's.
  const merged = { ...users, ...config, plugin: plugin.length > 0 ? plugin : undefined };
  return { ...process.env, OPENCODE_CONFIG_CONTENT: JSON.stringify(merged) };
}

/** A private server that is not running has no turn to stop, so it is not started for that. */
export function abortInPrivate(agent: Agent, connection: Connection, session: Session): Promise<void> {
  return connection.isOpen ? agent.abort(session) : endShellCommands(session.id);
}
