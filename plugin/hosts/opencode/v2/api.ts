// The parts of OpenCode 2's plugin interface that lmas uses.

type OfSession = { sessionID: string };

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
  /** A zod schema or a JSON one. */
  input: object;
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

/** The calls that a wake needs. */
export type Sessions = {
  get(input: OfSession): Promise<unknown>;
  context(input: OfSession): Promise<unknown>;
  synthetic(input: Synthetic): Promise<unknown>;
  move(input: OfSession & { directory: string }): Promise<unknown>;
  command(input: { sessionID: string; name: string; text: string }): Promise<unknown>;
};

/** The calls that `Client2` makes. The plugin's context has them, and over-http.ts has them for any other process. */
export type HostCalls = {
  session: Sessions & {
    create(input: object): Promise<unknown>;
    list(input: { parentID: string }): Promise<unknown>;
    prompt(input: OfSession & { id: string; text: string }): Promise<unknown>;
    wait(input: OfSession): Promise<unknown>;
    interrupt(input: OfSession & { resume: boolean }): Promise<unknown>;
    /** Finds a message from before a compaction too. A plugin cannot. */
    message?(input: OfSession & { messageID: string }): Promise<unknown>;
  };
  agent: { list(): Promise<unknown> };
  model: { list(): Promise<unknown>; default(): Promise<unknown> };
  permission: {
    list(input: OfSession): Promise<unknown>;
    reply(input: OfSession & { requestID: string; decision: string; message?: string }): Promise<unknown>;
  };
};

export type ModelRequest = OfSession & {
  tools: Record<string, unknown>;
  system: { type: 'text'; text: string }[];
  messages: { role: string; content: { type: string; text?: string }[] }[];
};

type SessionHooks = {
  prompt: OfSession & { prompt: { text: string; files?: unknown[] }; metadata?: Record<string, unknown> };
  context: ModelRequest;
  compaction: ModelRequest;
  generate: ModelRequest;
};

type ToolUse = OfSession & { id: string; tool: string; input: Record<string, unknown> };

type Skill = { id: string; name: string; description: string; path: string; content: string };

type Command = {
  name: string;
  description: string;
  execute(call: OfSession & { prompt: { text: string } }): Promise<void>;
};

export type Context = HostCalls & {
  location: { directory: string };
  options?: { model_overrides?: unknown };
  session: {
    hook<Name extends keyof SessionHooks>(
      name: Name,
      hook: (event: SessionHooks[Name]) => Promise<void>,
    ): Promise<unknown>;
  };
  tool: {
    transform(edit: (tools: { add(tool: HostTool): void }) => void): Promise<unknown>;
    list(): Promise<{ id: string; execute(input: object, context: ToolContext): Promise<unknown> }[]>;
    hook(name: 'execute.before' | 'execute.after', hook: (use: ToolUse) => unknown): Promise<unknown>;
  };
  shell: { hook(name: 'create.before', hook: (start: ShellStart) => void): Promise<unknown> };
  permission: {
    assert(request: object): Promise<void>;
    hook(name: 'evaluate', hook: (verdict: { action: string; effect: string }) => void): Promise<unknown>;
  };
  skill: { transform(edit: (skills: { add(skill: Skill): void }) => void): Promise<unknown> };
  command: { transform(edit: (commands: { add(command: Command): void }) => void): Promise<unknown> };
  event: { subscribe(options: { signal: AbortSignal }): AsyncIterable<unknown> };
};
