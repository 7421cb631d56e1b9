import * as z from 'zod';
import type { Progress, TurnState } from '../../../../runtime/ports/agent.ts';
import { clip, oneLine } from '../../../../runtime/text.ts';
import { repeatedFailures } from '../../shared/repeated-failures.ts';
import { type ModelRef, modelName } from './models.ts';

export type ToolCall = { tool: string; input: Record<string, unknown>; status: 'running' | 'failed' | 'done' };

/** A tool call's state, as both versions store it. */
export const ToolState = z.object({
  status: z.string(),
  input: z.record(z.string(), z.unknown()).catch({}),
  metadata: z.object({ exit: z.unknown().optional() }).optional(),
});

/** One request to the model and the tool calls that it led to, in a form that both versions convert to. */
export type Step = {
  profile: string;
  model: ModelRef;
  texts: string[];
  calls: ToolCall[];
  /** The latest time that the host has stored for any part of it. */
  activeAt: number;
  isOver: boolean;
  isCutOff: boolean;
  /** A compaction's summary. It may quote an earlier verdict, and may come from another model. */
  isSummary: boolean;
};

/** Begins the id of each prompt that is a turn of one of lmas's own sessions. */
export const TURN_PREFIX = 'msg_lmas_ses';
const LONGEST_CALL = 120;
/** The inputs that say most about a call, for the tools of both versions. */
const MAIN_INPUTS = ['command', 'pattern', 'filePath', 'path', 'url', 'description'];

export function answerOf(steps: Step[]): TurnState {
  const own = steps.filter(({ isSummary }) => !isSummary);
  return {
    is: 'answered',
    texts: own.flatMap(({ texts }) => texts),
    models: [...new Set(own.map(({ model }) => modelName(model) + (model.variant ? `#${model.variant}` : '')))],
    isCutOff: own.at(-1)?.isCutOff,
  };
}

/** `steps` are the turn's latest, oldest first. */
export function progressOf(steps: Step[]): Required<Omit<Progress, 'doing'>> & Pick<Progress, 'doing'> {
  const calls = steps.flatMap((step) => step.calls);
  const running = steps.at(-1)?.calls.findLast(({ status }) => status === 'running');
  const latest = running ?? calls.at(-1);
  // The request in flight has given nothing yet, which does not make it an empty one.
  const answered = steps.filter((step, index) => step.isOver || index < steps.length - 1 || !isEmpty(step));
  return {
    doing: latest && describeCall(latest),
    isWaitingForModel: running === undefined,
    activeAt: Math.max(0, ...steps.map(({ activeAt }) => activeAt)),
    repeatedFailures: repeatedFailures(latestFailures(steps)),
    emptySteps: takeLastWhile(answered, isEmpty).length,
  };
}

/** Whether older steps could add to what `progressOf` counts in these. */
export function mayCountMore(steps: Step[]): boolean {
  return Math.max(latestFailures(steps).length, progressOf(steps).emptySteps) >= steps.length - 1;
}

/** A shell command that exits with other than 0 has failed, though the host calls it completed. */
export function toolCall(tool: string, { status, input, metadata }: z.infer<typeof ToolState>): ToolCall {
  if (status === 'running') return { tool, input, status };
  return { tool, input, status: status === 'error' || metadata?.exit ? 'failed' : 'done' };
}

/** The texts among a message's parts, which look the same on both versions. */
export function textsOf(parts: { type: string; text?: string }[]): string[] {
  return parts.flatMap(({ type, text }) => (type === 'text' && text?.trim() ? text : []));
}

function latestFailures(steps: Step[]): ToolCall[] {
  const ended = steps.flatMap(({ calls }) => calls).filter(({ status }) => status !== 'running');
  return takeLastWhile(ended, ({ status }) => status === 'failed');
}

/** A compaction counts as empty, so that a session which overflows again after each one is noticed. */
function isEmpty({ texts, calls, isSummary }: Step): boolean {
  return isSummary || texts.length + calls.length === 0;
}

function describeCall({ tool, input }: ToolCall): string {
  const main = MAIN_INPUTS.map((name) => input[name]).find((value) => typeof value === 'string');
  return oneLine(clip(main === undefined ? tool : `${tool}: ${main}`, LONGEST_CALL));
}

function takeLastWhile<Item>(items: Item[], matches: (item: Item) => boolean): Item[] {
  return items.slice(items.findLastIndex((item) => !matches(item)) + 1);
}
