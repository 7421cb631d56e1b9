import { SLASH_COMMANDS } from '../../../commands/slash.ts';
import type { Instance } from '../shared/instance.ts';
import { type Loops, openLoops } from '../shared/loops.ts';
import { Agents2 } from './agents.ts';
import { environmentReader } from './environment.ts';
import type { LoopContext } from './loop-api.ts';

export async function addLoops(
  host: LoopContext,
  instance: Instance,
  onError: (error: unknown) => void,
): Promise<Loops> {
  const agents = new Agents2(host, await environmentReader(host));
  const loops = openLoops(instance, { agents, options: host.options, onError });
  await host.command.transform((commands) => {
    for (const command of SLASH_COMMANDS) {
      const { name, description } = command;
      commands.add({
        name,
        description,
        execute: ({ sessionID, prompt }) => loops.run(command, sessionID, prompt.text),
      });
    }
  });
  return loops;
}
