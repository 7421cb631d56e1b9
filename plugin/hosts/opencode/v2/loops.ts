import { SLASH_COMMANDS } from '../../../commands/slash.ts';
import type { Instance } from '../shared/instance.ts';
import { type LoopOptions, type Loops, openLoops } from '../shared/loops.ts';
import type { Context } from './api.ts';

export async function addLoops(host: Context, instance: Instance, options: LoopOptions): Promise<Loops> {
  const loops = openLoops(instance, options);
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
