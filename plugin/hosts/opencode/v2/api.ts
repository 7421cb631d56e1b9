import type * as z from 'zod';

// The parts of OpenCode 2's plugin interface that lmas uses.

export type ToolContext = {
  sessionID: string;
  agent: string;
  messageID: string;
  id: string;
  progress(update: object): Promise<void>;
};

export type HostTool = {
  name: string;
  description: string;
  input: z.ZodObject;
  options: { codemode: boolean; permission?: string };
  execute(input: unknown, context: ToolContext): Promise<{ content: string }>;
};

export type ShellStart = { command: string; cwd: string; shell: string; env: NodeJS.ProcessEnv };

export type Synthetic = {
  sessionID: string;
  id?: string;
  text: string;
  description?: string;
  metadata?: object;
  resume?: boolean;
};

/** The calls that work the same in the plugin and over HTTP. */
export type Sessions = {
  get(input: { sessionID: string }): Promise<unknown>;
  context(input: { sessionID: string }): Promise<unknown>;
  synthetic(input: Synthetic): Promise<unknown>;
  command(input: { sessionID: string; name: string; text: string }): Promise<unknown>;
};

type ModelRequest = { sessionID: string; tools: Record<string, unknown> };

type SessionHooks = {
  prompt: { sessionID: string; prompt: { text: string; files?: unknown[] }; metadata?: Record<string, unknown> };
  context: ModelRequest;
  compaction: ModelRequest;
  generate: ModelRequest;
};

type Skill = { id: string; name: string; description: string; path: string; content: string };

export type Context = {
  location: { directory: string };
  session: Sessions & {
    interrupt(input: { sessionID: string; resume: boolean }): Promise<unknown>;
    hook<Name extends keyof SessionHooks>(
      name: Name,
      hook: (event: SessionHooks[Name]) => Promise<void>,
    ): Promise<unknown>;
  };
  tool: {
    transform(edit: (tools: { add(tool: HostTool): void }) => void): Promise<unknown>;
    list(): Promise<{ id: string; execute(input: object, context: ToolContext): Promise<unknown> }[]>;
  };
  shell: { hook(name: 'create.before', hook: (start: ShellStart) => void): Promise<unknown> };
  permission: {
    assert(request: object): Promise<void>;
    hook(name: 'evaluate', hook: (verdict: { action: string; effect: string }) => void): Promise<unknown>;
  };
  skill: { transform(edit: (skills: { add(skill: Skill): void }) => void): Promise<unknown> };
};
