import type * as z from 'zod';
import { type Api, ApiError } from '../shared/server-api.ts';
import type { Message, Part } from './messages.ts';

// The parts of OpenCode 1's plugin interface that lmas uses.

type Answer = { data?: unknown; response: { status: number } };
type Request = { method: string; url: string; body?: object; headers: Record<string, string> };

export type PluginInput = {
  directory: string;
  worktree: string;
  /** The only way to a plain TUI, which opens no port. Its generated methods lack some routes, so we call below them. */
  client: { _client: { request(request: Request): Promise<Answer> } };
};

export type ToolContext = {
  sessionID: string;
  /** Resolves if the rules or the user allow it, and throws if not. No patterns at all count as allowed. */
  ask(request: { permission: string; patterns: string[]; always: string[]; metadata: object }): Promise<void>;
};

export type HostTool = {
  description: string;
  args: z.ZodRawShape;
  execute(input: unknown, context: ToolContext): Promise<string>;
};

export type Config = {
  shell?: string;
  permission?: Record<string, unknown>;
  agent?: Record<string, { permission?: Record<string, unknown> }>;
  skills?: { paths?: string[] };
  command?: Record<string, { description: string; template: string }>;
};

type ToolUse = { tool: string; sessionID: string };

export type Hooks = {
  tool: Record<string, HostTool>;
  config(config: Config): Promise<void>;
  event(input: { event: { type: string; properties: unknown } }): Promise<void>;
  dispose(): Promise<void>;
  'shell.env'(input: { cwd: string; sessionID?: string }, output: { env: Record<string, string> }): Promise<void>;
  'chat.message'(input: { sessionID: string; agent?: string }, output: { parts: Part[] }): Promise<void>;
  'experimental.chat.messages.transform'(input: unknown, output: { messages: Message[] }): Promise<void>;
  'experimental.chat.system.transform'(input: { sessionID?: string }, output: { system: string[] }): Promise<void>;
  'tool.definition'(input: { toolID: string }, output: { jsonSchema?: object }): Promise<void>;
  'tool.execute.before'(input: ToolUse, output: { args: Record<string, unknown> }): Promise<void>;
  'tool.execute.after'(input: ToolUse, output: { output: string }): Promise<void>;
  'command.execute.before'(input: { command: string; arguments: string }, output: { parts: Part[] }): Promise<void>;
  'experimental.compaction.autocontinue'(input: { sessionID: string }, output: { enabled: boolean }): Promise<void>;
};

export function inProcessApi({ client }: PluginInput, directory: string): Api {
  const headers = { 'x-opencode-directory': encodeURIComponent(directory) };
  return async (method, url, body) => {
    const { data, response } = await client._client.request({ method, url, body, headers });
    if (response.status >= 300) throw new ApiError(response.status, url);
    return data;
  };
}
