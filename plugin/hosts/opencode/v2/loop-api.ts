import type { Context } from './api.ts';

type OfSession = { sessionID: string };

type Command = {
  name: string;
  description: string;
  execute(call: OfSession & { prompt: { text: string } }): Promise<void>;
};

/** The further parts of OpenCode 2's plugin interface that a loop uses. */
export type LoopContext = Context & {
  options?: { model_overrides?: unknown };
  session: {
    create(input: object): Promise<unknown>;
    list(input: { parentID: string }): Promise<unknown>;
    prompt(input: OfSession & { id: string; text: string }): Promise<unknown>;
    wait(input: OfSession): Promise<unknown>;
  };
  agent: { list(): Promise<unknown> };
  model: { list(): Promise<unknown>; default(): Promise<unknown> };
  permission: {
    list(input: OfSession): Promise<unknown>;
    reply(input: OfSession & { requestID: string; decision: string; message?: string }): Promise<unknown>;
  };
  command: { transform(edit: (commands: { add(command: Command): void }) => void): Promise<unknown> };
  event: { subscribe(options: { signal: AbortSignal }): AsyncIterable<{ type: string }> };
};
