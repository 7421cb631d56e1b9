import { SLASH_COMMANDS } from '../../../commands/slash.ts';
import type { Loops } from '../shared/loops.ts';
import type { Config, Hooks } from './api.ts';
import type { Part } from './messages.ts';

/** To a template with no placeholder the host appends the arguments, and runs any !`command` in them. */
const EMPTY_TEMPLATE = '$99999';

export function addCommands(config: Config): void {
  const commands = SLASH_COMMANDS.map(({ name, description }) => [name, { description, template: EMPTY_TEMPLATE }]);
  config.command = { ...config.command, ...Object.fromEntries(commands) };
}

/** Only marks the command: the session has yet to be given the agent and model that the user has chosen. */
export const markCommand: Hooks['command.execute.before'] = async ({ command, arguments: args }, { parts }) => {
  if (!SLASH_COMMANDS.some(({ name }) => name === command)) return;
  parts.splice(0, parts.length, { type: 'text', text: args, ignored: true, metadata: { lmasCommand: command } });
};

/** Call it from the `chat.message` hook. */
export async function runMarkedCommand(loops: Loops, session: string, [part]: Part[]): Promise<void> {
  const command = SLASH_COMMANDS.find(({ name }) => name === part?.metadata?.lmasCommand);
  if (!command) return;
  await loops.run(command, session, part?.text ?? '');
  // Throwing is the only way to keep a command from the model.
  throw new Error(`lmas has answered /${command.name}.`);
}
