import type { Parent } from '../../../runtime/ports/agent.ts';
import type { Project } from '../../../runtime/ports/project.ts';
import type { Engine } from '../shared/host.ts';
import { connect, pluginConfig } from './connect.ts';
import { optionsOf } from './shared/config-files.ts';
import { findOpenCodeOnce } from './shared/find.ts';
import { hostName, type PluginOptions, parentOver } from './shared/parent.ts';
import { pluginEntries1 } from './v1/over-http.ts';
import { pluginEntries2 } from './v2/over-http.ts';
import { shareEnvironment } from './v2/service.ts';

/** OpenCode as `lmas loop run` needs it. Unlike a review's, it loads the project's own configuration. */
export type LoopHost = {
  name: string;
  agent: Engine;
  parent: Parent;
  /** The parent of the roles of the loop of that graph file. */
  createSession(file: string): Promise<string>;
  /** Gives a loop's session this process's environment, for a host that takes the loop over. */
  shareEnvironment(session: string): Promise<void>;
};

/** OpenCode 2's service, or a private server of OpenCode 1. Neither is started before a call needs it. */
export async function openLoopHost(project: Project, directory: string): Promise<LoopHost> {
  const program = await findOpenCodeOnce();
  const { major } = program;
  const { client, api, engine } = connect(project, program, {
    directory,
    config: major === 1 ? pluginConfig(program) : undefined,
  });

  async function options(): Promise<PluginOptions | undefined> {
    const entries = await (major === 1 ? pluginEntries1 : pluginEntries2)(api);
    return entries.map(optionsOf).findLast((each) => each?.model_overrides !== undefined);
  }

  async function share(session: string): Promise<void> {
    if (major === 2) await shareEnvironment(api, session, process.env);
  }

  return {
    name: hostName(major),
    agent: engine,
    parent: parentOver(client, { major, options, environment: async () => process.env }),
    async createSession(file): Promise<string> {
      const session = await client.create({ title: `Loop of ${file}`, directory, rules: [] });
      await share(session);
      return session;
    },
    shareEnvironment: share,
  };
}
