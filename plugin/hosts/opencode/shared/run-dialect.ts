import * as z from 'zod';
import type { ModelChoice } from '../../../../machines/review/events.ts';
import type { TurnRequest } from '../../../../runtime/reviews/agent.ts';
import type { Rule } from './rights.ts';

/** Runs `opencode` with these arguments in the turn's environment, and returns what it prints. Throws if it fails. */
export type Call = (...args: string[]) => Promise<string>;

export const Part = z.object({ type: z.string(), text: z.string().optional() });

/** One step of the agent's. `model` is `provider/model`. */
export type Reply = {
  createdAt: number;
  agent: string;
  model: string;
  variant: string | undefined;
  parts: z.infer<typeof Part>[];
  tokens: number;
  cost: number;
};

export type Transcript = { id: string; createdAt: number; directory: string; outcome?: string; replies: Reply[] };

/** What `opencode run` and its companions do differently in OpenCode 1 and 2. */
export type RunDialect = {
  /** Where a reader can run without the project's plugins being loaded. */
  safeFolder(root: string): string;
  /** Each `provider/model` that the user has, with its variants. */
  models(call: Call): Promise<Map<string, string[]>>;
  /** Added to the entry of an MCP server. */
  serverOptions: object;
  /** Makes the session ready, and returns its id if that is known before the turn. */
  prepare(call: Call, request: TurnRequest, agent: string, rules: Rule[]): Promise<string | undefined>;
  runFlags(speaker: ModelChoice): string[];
  exportArgs(session: string): string[];
  Transcript: z.ZodType<Transcript>;
};
