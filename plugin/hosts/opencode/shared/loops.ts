import type { ModelOverrides } from '../../../../machines/graph/graph.ts';
import { TypedOverrides } from '../../../../machines/graph/models.ts';
import { describeIssues } from '../../../../machines/result-block.ts';
import { LmasError } from '../../../../runtime/errors.ts';
import { driveLoops } from '../../../../runtime/loops/drive.ts';
import type { Driver } from '../../../../runtime/loops/driver.ts';
import type { Agent, Parent } from '../../../../runtime/ports/agent.ts';
import { runSlash, type SlashCommand } from '../../../commands/slash.ts';
import { phraseNotice } from '../../../render/loop.ts';
import type { Instance } from './instance.ts';

export type PluginOptions = { model_overrides?: unknown };

export type LoopOptions = {
  agents: Agent & Omit<Parent, 'models'> & { host: string };
  options: PluginOptions | undefined;
  terminalToken?: string;
  onError(error: unknown): void;
};

/** The loop's part of one plugin instance. Stop it before the instance closes. */
export type Loops = {
  run(command: SlashCommand, session: string, args: string): Promise<void>;
  stop(): Promise<void>;
};

export function openLoops(instance: Instance, { agents, options, terminalToken, onError }: LoopOptions): Loops {
  const { project, directory, liveness, adoptsOrphans } = instance;
  const parent: Parent = {
    handoff: agents.handoff,
    defaultsOf: (session) => agents.defaultsOf(session),
    environment: (session) => agents.environment(session),
    tell: (session, text) => agents.tell(session, text),
    models(): ModelOverrides {
      const { data, error } = TypedOverrides.safeParse(options?.model_overrides);
      if (data) return data;
      throw new LmasError(
        `The plugin's option model_overrides is wrong: ${describeIssues(error)}.`,
        "Correct it in OpenCode's config.",
      );
    },
  };
  const driver = {
    project,
    host: agents.host,
    agents: (): Agent => agents,
    parent,
    liveness,
    adoptsOrphans,
    terminalToken,
    phrase: phraseNotice,
  } satisfies Driver;
  const { hint, stop } = driveLoops(driver, onError);
  return { run: (command, session, args) => runSlash(command, { ...driver, directory, session, args, hint }), stop };
}
