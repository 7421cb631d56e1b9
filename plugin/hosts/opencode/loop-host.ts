import type { Agent, Parent } from '../../../runtime/ports/agent.ts';
import type { Project } from '../../../runtime/ports/project.ts';
import { abortInPrivate, connect, environmentWith, pluginConfig } from './connect.ts';
import { optionsOf } from './shared/config-files.ts';
import { agentOver } from './shared/engine.ts';
import { findOpenCodeOnce } from './shared/find.ts';
import { hostName, type PluginOptions, parentOver } from './shared/parent.ts';
import { privateSource } from './shared/private-server.ts';
import { pluginEntries1 } from './v1/over-http.ts';
import { pluginEntries2 } from './v2/over-http.ts';
import { serviceSource, shareEnvironment } from './v2/service.ts';

/** OpenCode as `lmas loop run` needs it. Unlike a review's, it loads the project's own configuration. */
export type LoopHost = {
  name: string;
  agent: Agent;
  parent: Parent;
  /** Reads the plugin's options for `parent.models`, which cannot wait for them. */
  loadOptions(): Promise<void>;
  /** The parent of a new loop's roles. */
  createSession(title: string): Promise<string>;
  /** Gives a loop's session this process's environment, for a host that takes the loop over. */
  shareEnvironment(session: string): Promise<void>;
  close(): Promise<void>;
};

/** OpenCode 2's service, or a private server of OpenCode 1. Neither is started before a call needs it. */
export async function openLoopHost(project: Project, directory: string): Promise<LoopHost> {
  const program = await findOpenCodeOnce();
  const { major } = program;
  const source =
    major === 1
      ? privateSource(program, { cwd: directory, env: environmentWith(pluginConfig(program)) })
      : serviceSource(program);
  const { client, connection } = connect(program, source, directory);
  const api = connection.apiIn(directory);
  const agent = agentOver(client, project);
  const share = async (session: string): Promise<void> =>
    major === 2 ? shareEnvironment(api, session, process.env) : undefined;
  let options: PluginOptions | undefined;

  return {
    name: hostName(major),
    agent: major === 1 ? { ...agent, abort: (session) => abortInPrivate(agent, connection, session) } : agent,
    parent: parentOver(client, { major, options: () => options, environment: async () => process.env }),
    async loadOptions(): Promise<void> {
      const entries = await (major === 1 ? pluginEntries1 : pluginEntries2)(api);
      options = entries.map(optionsOf).findLast((each) => each?.model_overrides !== undefined);
    },
    async createSession(title): Promise<string> {
      const session = await client.create({ title, directory, rules: [] });
      await share(session);
      return session;
    },
    shareEnvironment: share,
    close: () => connection.close(),
  };
}
