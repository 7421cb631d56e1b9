import * as z from 'zod';
import type { PersonMessage } from '../../machines/handoff/view.ts';
import { LmasError } from '../../runtime/errors.ts';
import type { Project } from '../../runtime/ports/project.ts';
import type { Target } from '../../runtime/ports/wake.ts';
import type { RunRequest } from '../../runtime/runs/start.ts';

export type ShellCommand = Pick<RunRequest, 'command' | 'wrapper' | 'cwd' | 'env'>;

/** What a tool needs from the host and the session that called it. */
export type ToolCall = {
  project: Project;
  directory: string;
  /** How the host's shell tool would run `script`. Throws unless its permissions allow that, or the user does. */
  authorize(script: string, cwd: string): Promise<ShellCommand>;
  /** Throws unless the user agrees in the host's permission prompt. */
  confirmCancel(runId: string): Promise<void>;
  latestPersonMessage(): Promise<PersonMessage | undefined>;
  target(env: NodeJS.ProcessEnv, serverUrl?: string): Target;
};

export type Tool = {
  name: string;
  /** Sent with every model request, as is the input's schema, so each word is paid for again and again. */
  description: string;
  input: z.ZodObject;
  /** An agent that has no shell must not have it either. */
  runsCommands?: boolean;
  run(input: unknown, call: ToolCall): Promise<string>;
};

/** Validates here, because OpenCode 1 passes a model's arguments on unchecked. */
export function defineTool<Input extends z.ZodObject>(
  tool: Pick<Tool, 'name' | 'description' | 'runsCommands'> & {
    input: Input;
    run(input: z.infer<Input>, call: ToolCall): Promise<string>;
  },
): Tool {
  return {
    ...tool,
    async run(input, call): Promise<string> {
      const parsed = tool.input.safeParse(input);
      if (parsed.success) return tool.run(parsed.data, call);
      throw new LmasError(
        `Bad arguments for ${tool.name}: ${z.prettifyError(parsed.error)}.`,
        'Correct them and call it again.',
      );
    },
  };
}
