import type { LoopContext } from '../../../../runtime/loops/context.ts';
import { driveLoops } from '../../../../runtime/loops/drive.ts';
import type { Driver } from '../../../../runtime/loops/driver.ts';
import type { Agent, Parent } from '../../../../runtime/ports/agent.ts';
import { loopContext } from '../../../commands/loop-context.ts';
import { runSlash } from '../../../commands/slash.ts';
import type { SlashCommand } from '../../../commands/slash-command.ts';
import { phraseNotice } from '../../../render/loop.ts';
import type { Dependencies } from './dependencies.ts';
import { agentOver } from './engine.ts';
import type { Instance } from './instance.ts';
import { hostName, type PluginOptions, parentOver } from './parent.ts';

export type LoopOptions = Pick<Parent, 'environment'> &
  Pick<Dependencies, 'openAgents'> & {
    options: PluginOptions | undefined;
    onError(error: unknown): void;
  };

/** The loop's part of one plugin instance. Stop it before the instance closes. */
export type Loops = {
  run(command: SlashCommand, session: string, args: string): Promise<void>;
  stop(): Promise<void>;
};

export function openLoops(instance: Instance, { openAgents, options, environment, onError }: LoopOptions): Loops {
  const { major, project, directory, client, liveness, adoptsOrphans } = instance;
  const own = agentOver(client, project);
  const others = openAgents(project);
  const driver = {
    project,
    host: hostName(major),
    agents: (name): Agent => (name === 'opencode' ? own : others.agents(name)),
    parent: parentOver(client, { major, options: async () => options, environment }),
    contextOf: (log): LoopContext => loopContext(project, log),
    liveness,
    adoptsOrphans,
    phrase: phraseNotice,
  } satisfies Driver;
  const { hint, stop } = driveLoops(driver, onError);
  return {
    run: (command, session, args) => runSlash(command, { ...driver, directory, session, args, hint }),
    stop: () => stop().finally(others.close),
  };
}
