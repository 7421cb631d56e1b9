import * as z from 'zod';
import { isOutageStatus } from '../../../../runtime/ports/agent.ts';
import type { StoredTurn } from '../shared/client.ts';
import { ModelRef } from '../shared/models.ts';
import { type Step, type ToolCall, TURN_PREFIX, textsOf, toolCall } from '../shared/steps.ts';
import type { HostError, Message } from './messages.ts';

const Seconds = z.coerce.number().positive();

/** The messages of the turn that began with the message `id`, or undefined if the host lacks its prompt. */
export function turnIn(messages: Message[], id: string): Message[] | undefined {
  // The host stores a message before its text. If it dies in between, the same ids sent again fill it in.
  const start = messages.findIndex(({ info, parts }) => info.id === id && parts.length > 0);
  if (start < 0) return undefined;
  const end = messages.findIndex(({ info }, index) => index > start && info.id.startsWith(TURN_PREFIX));
  return messages.slice(start, end < 0 ? undefined : end);
}

/** What became of a turn, in a session that is idle. `failure` is why the host gave no reply at all. */
export function idleTurn(
  turn: Message[] | undefined,
  { hostDied, failure }: { hostDied?: boolean; failure?: HostError },
): StoredTurn {
  const steps = stepsOf(turn ?? []);
  const last = turn?.findLast(({ info }) => info.role === 'assistant')?.info;
  const error = last ? last.error : failure;
  if (error && error.name !== 'MessageOutputLengthError') {
    return { steps, state: failedState(error, last?.time.completed ?? Date.now(), turn === undefined) };
  }
  if (!turn) return { steps, state: { is: 'unsent' } };
  // A living host stops after a tool call only for a refused permission. One that died did so between two steps.
  const isCut =
    last?.time.completed === undefined || (hostDied && (last.finish === 'tool-calls' || last.summary === true));
  if (isCut) return { steps, state: { is: 'cut' } };
  // An abort between two tries of the provider leaves no error, only a step that never finished.
  return { steps, state: { is: last.finish || error ? 'answered' : 'aborted' } };
}

export function stepsOf(messages: Message[]): Step[] {
  return messages
    .filter(({ info }) => info.role === 'assistant')
    .map(({ info, parts }) => ({
      profile: info.agent ?? '',
      model: ModelRef.parse({ providerID: info.providerID ?? '', id: info.modelID ?? '', variant: info.variant }),
      texts: textsOf(parts),
      calls: parts.flatMap(callOf),
      activeAt: Math.max(info.time.completed ?? info.time.created, ...parts.map(({ state }) => state?.time?.end ?? 0)),
      isOver: info.time.completed !== undefined,
      isCutOff: info.finish === 'length' || info.error?.name === 'MessageOutputLengthError',
      isSummary: info.summary === true,
    }));
}

/** A call that is pending is one that the model is still writing. */
function callOf({ tool, state }: Message['parts'][number]): ToolCall[] {
  if (!tool || !state || state.status === 'pending') return [];
  // The host turns a malformed call into a successful one of the tool `invalid`.
  const status = tool === 'invalid' && state.status !== 'running' ? 'error' : state.status;
  // The model words a command's description anew each time.
  const { description: _, ...command } = state.input;
  return [toolCall(tool, { ...state, status, input: tool === 'bash' ? command : state.input })];
}

function failedState({ name, data }: HostError, at: number, isUnsent: boolean): StoredTurn['state'] {
  const { message = name, statusCode, isRetryable, responseHeaders } = data;
  if (name === 'MessageAbortedError') return { is: 'aborted' };
  if (name === 'ContextOverflowError') return { is: 'failed', cause: 'overflow', message, isUnsent };
  // A request that reached no server has no status.
  const isUnreachable = name === 'APIError' && statusCode === undefined && isRetryable === true;
  if (!isUnreachable && !isOutageStatus(statusCode)) return { is: 'failed', cause: 'error', message, isUnsent };
  const wait = Seconds.safeParse(responseHeaders?.['retry-after']).data;
  return { is: 'failed', cause: 'outage', message, retryAt: wait && at + 1000 * wait, isUnsent };
}
