import * as z from 'zod';
import { isOutageStatus } from '../../../../runtime/ports/agent.ts';
import type { StoredTurn } from '../shared/client.ts';
import { ModelRef } from '../shared/models.ts';
import { type Step, type ToolCall, ToolState, TURN_PREFIX, textsOf, toolCall } from '../shared/steps.ts';

const HostError = z.object({
  type: z.string(),
  message: z.string(),
  status: z.number().optional(),
  retryAfterMs: z.number().optional(),
  response: z.object({ body: z.string() }).optional(),
});

const Content = z.object({
  type: z.string(),
  text: z.string().optional(),
  name: z.string().optional(),
  time: z.object({ completed: z.number().optional() }).optional(),
  state: ToolState.optional(),
});

export const Entry = z.object({
  id: z.string(),
  type: z.string(),
  time: z.object({ created: z.number(), completed: z.number().optional() }),
  agent: z.string().default(''),
  model: ModelRef.default({ providerID: '', id: '' }),
  content: z.array(Content).default([]),
  finish: z.string().optional(),
  retry: z.object({ error: HostError }).optional(),
  outcome: z.string().optional(),
  error: HostError.optional(),
});
export type Entry = z.infer<typeof Entry>;

export const Transcript = z.array(Entry);

const OUTAGES = ['provider.rate-limit', 'provider.transport', 'provider.timeout'];
/** The host tells an overflow from another refusal, but keeps only the provider's words. */
const OVERFLOW =
  /context.(length|window|size|overflow)|(prompt|input|request).{0,20}too.(long|large)|too many tokens|maximum.{0,20}(length|tokens)|input token/i;

/** What has become of the turn with the prompt `id`. One that was cut looks the same as a live one. */
export function storedTurn(transcript: Entry[], id: string, sentAt: number | undefined): StoredTurn {
  const start = turnStart(transcript, id, sentAt);
  if (start < 0) return { state: { is: 'unsent' }, steps: [] };
  const next = transcript.findIndex((entry, index) => index > start && entry.id.startsWith(TURN_PREFIX));
  const turn = transcript.slice(start, next < 0 ? undefined : next);
  const steps = turn.filter(({ type }) => type === 'assistant' || type === 'compaction').map(stepOf);
  const last = turn.findLast(({ type }) => type === 'idle' || type === 'assistant');
  if (last?.type === 'idle') return { steps, state: endedState(last) };
  if (next >= 0) return { steps, state: { is: 'cut' } };
  return { steps, state: last?.retry ? { is: 'retrying', message: last.retry.error.message } : { is: 'working' } };
}

/** The place of the prompt, or of the compaction that took it out of the transcript, or -1. */
function turnStart(transcript: Entry[], id: string, sentAt: number | undefined): number {
  const prompt = transcript.findIndex((entry) => entry.id === id);
  if (prompt >= 0 || sentAt === undefined) return prompt;
  return transcript.findIndex(({ type, time }) => type === 'compaction' && time.created >= sentAt);
}

function endedState({ outcome, error, time }: Entry): StoredTurn['state'] {
  if (outcome !== 'failed') return { is: outcome === 'interrupted' ? 'aborted' : 'answered' };
  const { type = '', message = 'the host gave no reason', status, retryAfterMs, response } = error ?? {};
  if (OUTAGES.includes(type) || isOutageStatus(status)) {
    return { is: 'failed', cause: 'outage', message, retryAt: retryAfterMs && time.created + retryAfterMs };
  }
  const isOverflow = status === 413 || OVERFLOW.test(`${message} ${response?.body}`);
  return { is: 'failed', cause: isOverflow ? 'overflow' : 'error', message };
}

function stepOf({ type, agent, model, content, time, finish }: Entry): Step {
  return {
    profile: agent,
    model,
    texts: textsOf(content),
    calls: content.flatMap(callOf),
    activeAt: Math.max(time.completed ?? time.created, ...content.map((part) => part.time?.completed ?? 0)),
    isOver: time.completed !== undefined,
    isCutOff: finish === 'length',
    isSummary: type === 'compaction',
  };
}

/** A call that is streaming is one that the model is still writing. */
function callOf({ name: tool, state }: z.infer<typeof Content>): ToolCall[] {
  return tool && state && state.status !== 'streaming' ? [toolCall(tool, state)] : [];
}
