import * as z from 'zod';
import { classifyPrompt, type PromptKind } from '../../../../machines/handoff/guard.ts';
import type { Sessions } from './api.ts';

const Message = z.object({
  id: z.string(),
  type: z.string(),
  time: z.object({ created: z.number() }),
  text: z.string().optional(),
  description: z.string().optional(),
  files: z.array(z.unknown()).optional(),
  metadata: z.record(z.string(), z.unknown()).optional(),
});
export type Message = z.infer<typeof Message>;

/** The session's messages since its last compaction, oldest first. */
export async function readContext(sessions: Sessions, sessionID: string): Promise<Message[]> {
  return z.array(Message).parse(await sessions.context({ sessionID }));
}

/** Undefined for a message that is no prompt. */
export function kindOf({
  type,
  text = '',
  description,
  files,
  metadata,
}: Omit<Message, 'id' | 'time'>): PromptKind | undefined {
  if (type !== 'user' && type !== 'synthetic') return undefined;
  const isGoal = metadata?.source === 'goal';
  // `/goal OBJECTIVE` and `/goal resume` are the person's, though the host sends them as it sends its own nudges.
  if (isGoal && (type === 'user' || description || text.includes('The user resumed the goal.'))) return 'notice';
  // The host's own news, whatever its wording: a restart, a finished shell or subagent.
  if (!isGoal && (metadata?.notice || metadata?.source === 'shell' || metadata?.source === 'subagent')) return 'notice';
  return classifyPrompt({
    text,
    isSynthetic: type === 'synthetic',
    // The TUI and `opencode run` always send a list of files.
    looksTyped: files !== undefined,
    isSilent: false,
    isMarkedContinuation: isGoal || metadata?.compaction_continue === true,
  });
}
