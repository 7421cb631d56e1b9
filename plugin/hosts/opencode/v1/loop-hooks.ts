import { isAlive } from '../../../../runtime/system/process/liveness.ts';
import { SLASH_COMMANDS } from '../../../commands/slash.ts';
import type { Instance } from '../shared/instance.ts';
import { openLoops, type PluginOptions } from '../shared/loops.ts';
import { Agents1, type OpenCodeClient } from './agents.ts';
import type { Config, Part } from './api.ts';
import { TERMINAL_VARIABLE } from './loop-host.ts';

const TERMINAL_POLL_MS = 500;
/** To a template with no placeholder the host appends the arguments, and runs any !`command` in them. */
const EMPTY_TEMPLATE = '$99999';

// Taken out of the environment, or an OpenCode that an agent starts would stand for that terminal too.
const terminal = process.env[TERMINAL_VARIABLE];
delete process.env[TERMINAL_VARIABLE];

/** The loop's share of each of the plugin's hooks. */
export type LoopHooks = {
  config(config: Config): void;
  event(event: { type: string; properties: unknown }): Promise<void>;
  beforeCommand(input: { command: string; arguments: string }, output: { parts: Part[] }): Promise<void>;
  message(session: string, parts: Part[]): Promise<void>;
  dispose(): Promise<void>;
};

export function loopHooks(
  instance: Instance,
  reach: OpenCodeClient,
  options: PluginOptions | undefined,
  onError: (error: unknown) => void,
): LoopHooks {
  const agents = new Agents1(reach);
  const loops = openLoops(instance, { agents, options, terminalToken: terminal, onError });

  /** A private server must not work on unseen after its terminal was killed. */
  async function followTerminal(): Promise<void> {
    if (isAlive(terminal)) return;
    clearInterval(watch);
    await loops.stop();
    await agents.abortAll();
    process.kill(process.pid, 'SIGTERM');
  }
  const watch = terminal === undefined ? undefined : setInterval(followTerminal, TERMINAL_POLL_MS);

  return {
    config(config): void {
      const commands = SLASH_COMMANDS.map(({ name, description }) => [name, { description, template: EMPTY_TEMPLATE }]);
      config.command = { ...config.command, ...Object.fromEntries(commands) };
    },

    event: (event) => agents.hear(event).catch(onError),

    // Only marked here: the session has yet to be given the agent and model that the user has chosen.
    async beforeCommand({ command, arguments: args }, { parts }): Promise<void> {
      if (!SLASH_COMMANDS.some(({ name }) => name === command)) return;
      parts.splice(0, parts.length, { type: 'text', text: args, ignored: true, metadata: { lmasCommand: command } });
    },

    async message(session, [part]): Promise<void> {
      const command = SLASH_COMMANDS.find(({ name }) => name === part?.metadata?.lmasCommand);
      if (!command) return;
      await loops.run(command, session, part?.text ?? '');
      // Throwing is the only way to keep a command from the model.
      throw new Error(`lmas has answered /${command.name}.`);
    },

    async dispose(): Promise<void> {
      clearInterval(watch);
      await loops.stop();
    },
  };
}
