import * as z from 'zod';
import { isOutageStatus, type TurnState } from '../../../../runtime/ports/agent.ts';

const HostError = z.object({ type: z.string(), message: z.string(), status: z.number().optional() });

export const Transcript = z.array(
  z.object({
    id: z.string(),
    type: z.string(),
    time: z.object({ created: z.number() }),
    content: z.array(z.object({ type: z.string(), text: z.string().optional() })).default([]),
    retry: z.object({ error: HostError }).optional(),
    outcome: z.string().optional(),
    error: HostError.optional(),
  }),
);

const OUTAGES = ['provider.rate-limit', 'provider.transport', 'provider.timeout'];

/** What has become of the turn that began with the message `id`. One that was cut looks the same as a live one. */
export function turnState(transcript: z.infer<typeof Transcript>, id: string, startedAt: number): TurnState {
  // A compaction takes the turn's first message out of the transcript.
  const start = transcript.findIndex(
    (message) => message.id === id || (message.type === 'compaction' && message.time.created >= startedAt),
  );
  if (start < 0) return { is: 'unsent' };
  const turn = transcript.slice(start);
  const last = turn.findLast(({ type }) => ['idle', 'assistant'].includes(type));
  if (last?.type !== 'idle')
    return last?.retry ? { is: 'retrying', message: last.retry.error.message } : { is: 'working' };
  if (last.outcome === 'interrupted') return { is: 'aborted' };
  if (last.outcome === 'failed') {
    const { type = '', message = 'the host gave no reason', status } = last.error ?? {};
    return { is: 'failed', message, cause: OUTAGES.includes(type) || isOutageStatus(status) ? 'outage' : 'error' };
  }
  const parts = turn.flatMap(({ content }) => content);
  return { is: 'answered', texts: parts.flatMap(({ type, text }) => (type === 'text' && text?.trim() ? text : [])) };
}
