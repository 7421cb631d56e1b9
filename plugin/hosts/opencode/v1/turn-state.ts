import * as z from 'zod';
import { isOutageStatus, type TurnState } from '../../../../runtime/ports/agent.ts';

export const HostError = z.object({
  name: z.string(),
  data: z
    .object({
      message: z.string().optional(),
      statusCode: z.number().optional(),
      isRetryable: z.boolean().optional(),
    })
    .default({}),
});
export type HostError = z.infer<typeof HostError>;

export const Transcript = z.array(
  z.object({
    info: z.object({
      id: z.string(),
      role: z.string(),
      time: z.object({ completed: z.number().optional() }),
      error: HostError.optional(),
      finish: z.string().optional(),
      /** True on the reply that is a compaction's summary. */
      summary: z.unknown().optional(),
    }),
    parts: z.array(z.object({ type: z.string(), text: z.string().optional() })),
  }),
);

/** What became of the turn that began with the message `id`, in a session that is idle. */
export function idleTurnState(
  transcript: z.infer<typeof Transcript>,
  { id, isOrphan }: { id: string; isOrphan?: boolean },
  failure?: HostError,
): TurnState {
  // The host stores a message before its text. If it dies in between, the same ids sent again fill it in.
  const start = transcript.findIndex(({ info, parts }) => info.id === id && parts.length > 0);
  const replies = start < 0 ? [] : transcript.slice(start).filter(({ info }) => info.role === 'assistant');
  const last = replies.at(-1)?.info;
  const error = last ? last.error : failure;
  if (error) return failedState(error, start < 0);
  if (start < 0) return { is: 'unsent' };
  if (last?.time.completed === undefined) return { is: 'cut' };
  // A living host stops after a tool call only for a refused permission. One that died did so between two steps.
  if (isOrphan && (last.finish === 'tool-calls' || last.summary === true)) return { is: 'cut' };
  const parts = replies.filter(({ info }) => info.summary !== true).flatMap((reply) => reply.parts);
  return { is: 'answered', texts: parts.flatMap(({ type, text }) => (type === 'text' && text?.trim() ? text : [])) };
}

function failedState(
  { name, data: { message = name, statusCode, isRetryable } }: HostError,
  isUnsent: boolean,
): TurnState {
  if (name === 'MessageAbortedError') return { is: 'aborted' };
  // A request that reached no server has no status.
  const isUnreachable = name === 'APIError' && statusCode === undefined && isRetryable === true;
  return { is: 'failed', message, cause: isUnreachable || isOutageStatus(statusCode) ? 'outage' : 'error', isUnsent };
}
