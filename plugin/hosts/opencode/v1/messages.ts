import * as z from 'zod';
import { classifyPrompt, type Prompt } from '../../../../machines/handoff/guard.ts';
import type { Api } from '../shared/server-api.ts';
import { ToolState } from '../shared/steps.ts';

export const HostError = z.object({
  name: z.string(),
  data: z
    .object({
      message: z.string(),
      statusCode: z.number(),
      isRetryable: z.boolean(),
      responseHeaders: z.record(z.string(), z.string()),
    })
    .partial()
    .default({}),
});
export type HostError = z.infer<typeof HostError>;

const Info = z.object({
  id: z.string(),
  role: z.string(),
  time: z.object({ created: z.number(), completed: z.number().optional() }),
  parentID: z.string().optional(),
  agent: z.string().optional(),
  // Of a prompt.
  model: z.object({ providerID: z.string(), modelID: z.string(), variant: z.string().optional() }).optional(),
  system: z.string().optional(),
  // Of a reply.
  providerID: z.string().optional(),
  modelID: z.string().optional(),
  variant: z.string().optional(),
  error: HostError.optional(),
  finish: z.string().optional(),
  /** True on the reply that is a compaction's summary. */
  summary: z.unknown().optional(),
});

export const Message = z.object({
  info: Info,
  parts: z.array(
    z.object({
      type: z.string(),
      text: z.string().optional(),
      synthetic: z.boolean().optional(),
      ignored: z.boolean().optional(),
      metadata: z.record(z.string(), z.unknown()).optional(),
      tool: z.string().optional(),
      state: ToolState.extend({ time: z.object({ end: z.number().optional() }).optional() }).optional(),
    }),
  ),
});
export type Message = z.infer<typeof Message>;

export function sessionPath(session: string): string {
  return `/session/${encodeURIComponent(session)}`;
}

/** The newest messages, oldest first, back to one that `isWanted`. */
export function messagesBackTo(api: Api, session: string, isWanted: (message: Message) => boolean): Promise<Message[]> {
  return newestMessages(api, session, (messages) => messages.some(isWanted));
}

/** As many of the newest messages as `areEnough`, oldest first. A long session is not read whole for them. */
export async function newestMessages(
  api: Api,
  session: string,
  areEnough: (messages: Message[]) => boolean,
): Promise<Message[]> {
  for (let limit = 10; ; limit *= 10) {
    const messages = z.array(Message).parse(await api('GET', `${sessionPath(session)}/message?limit=${limit}`));
    if (messages.length < limit || areEnough(messages)) return messages;
  }
}

export function isFromPerson({ info, parts }: Message): boolean {
  // A request for compaction is stored as a user's message with nothing typed in it.
  return (
    info.role === 'user' &&
    !parts.some(({ type }) => type === 'compaction') &&
    classifyPrompt(promptOf(parts, false)) === 'person'
  );
}

export function promptOf(parts: readonly Part[], looksTyped: boolean): Prompt {
  const sent = parts.filter((part) => !part.ignored);
  return {
    text: sent.flatMap((part) => part.text ?? []).join('\n'),
    // The host adds synthetic parts to a person's message for the files that it mentions.
    isSynthetic: sent.every((part) => part.synthetic),
    looksTyped,
    isSilent: sent.length === 0,
    isMarkedContinuation: sent.some((part) => part.metadata?.compaction_continue === true),
  };
}

export type Part = {
  type: string;
  text?: string;
  synthetic?: boolean;
  ignored?: boolean;
  metadata?: Record<string, unknown>;
};
