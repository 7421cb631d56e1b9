import * as z from 'zod';
import type { Usage } from '../../../machines/node/events.ts';
import { NO_USAGE, subtractUsage } from '../../../machines/node/history.ts';
import { isOutageStatus } from '../../../runtime/ports/agent.ts';
import type { Activity } from '../shared/headless/activity.ts';
import type { TurnEnd } from '../shared/headless/records.ts';

/** Claude Code retries a refused login for minutes. One retry may refresh it, and more do not help. */
const LOGIN_RETRIES = 2;
const LOG_IN = 'Run `claude auth login`, or correct ANTHROPIC_API_KEY.';
/** The inputs that say most about a call, whichever its tool has. */
const MAIN_INPUTS = ['command', 'file_path', 'pattern', 'url', 'query', 'description'];

const count = z.number().default(0);
const ModelUsage = z
  .record(
    z.string(),
    z.object({ inputTokens: count, outputTokens: count, cacheReadInputTokens: count, cacheCreationInputTokens: count }),
  )
  .default({})
  .transform((models) =>
    Object.values(models)
      .flatMap(Object.values)
      .reduce((sum: number, tokens) => sum + tokens, 0),
  );

/** The reply to `get_usage`: the session's total, subagents included. */
export const SessionUsage = z
  .object({ session: z.object({ total_cost_usd: count, model_usage: ModelUsage }) })
  .transform(({ session }): Usage => ({ tokens: session.model_usage, cost: session.total_cost_usd }));

const Block = z.object({
  type: z.string(),
  text: z.string().optional(),
  id: z.string().default(''),
  name: z.string().default(''),
  input: z.record(z.string(), z.unknown()).catch({}),
  tool_use_id: z.string().default(''),
  is_error: z.boolean().catch(false),
});
const subagent = { parent_tool_use_id: z.string().nullish() };

const Result = z.object({
  type: z.literal('result'),
  user_message_uuid: z.string().optional(),
  subtype: z.string(),
  is_error: z.boolean(),
  result: z.string().optional(),
  errors: z.array(z.string()).catch([]),
  api_error_status: z.number().nullish(),
  terminal_reason: z.string().catch(''),
  stop_reason: z.string().nullish(),
  total_cost_usd: count,
  modelUsage: ModelUsage,
});

const Event = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('assistant'),
    message: z.object({ model: z.string(), content: z.array(Block) }),
    error: z.string().optional(),
    ...subagent,
  }),
  z.object({ type: z.literal('user'), message: z.object({ content: z.array(Block) }), ...subagent }),
  z.object({ type: z.literal('stream_event'), event: z.object({ type: z.string() }), ...subagent }),
  z.object({
    type: z.literal('system'),
    subtype: z.literal('api_retry'),
    attempt: count,
    error: z.string(),
    error_status: z.number().nullish(),
  }),
  z.object({
    type: z.literal('rate_limit_event'),
    rate_limit_info: z.object({ status: z.string(), resetsAt: z.number().nullish() }),
  }),
  z.object({ type: z.literal('control_cancel_request'), request_id: z.string() }),
  Result,
]);
type Event = z.infer<typeof Event>;

/** Turns the events of one Claude Code process into the turn's activity. */
export class EventReader {
  /** The id of the turn's prompt. A background task's result has another. */
  prompt: string | undefined;
  /** The session's total as last reported. A resumed process begins with what was saved, which a kill leaves short. */
  total: Usage = NO_USAGE;
  #error: string | undefined;
  #retryAt: number | undefined;

  /** `usageChanged` is called when the total is worth asking for again. */
  constructor(
    readonly activity: Activity,
    readonly usageChanged: () => void,
  ) {}

  read(message: unknown): void {
    const event = Event.safeParse(message).data;
    switch (event?.type) {
      case 'assistant':
        this.#readReply(event);
        break;
      case 'user':
        for (const block of event.message.content) this.activity.callEnded(block.tool_use_id, block.is_error);
        // A subagent's replies are not streamed, so its tool results are the only sign of its requests.
        if (event.parent_tool_use_id) this.usageChanged();
        break;
      case 'stream_event':
        this.activity.heard();
        if (event.event.type !== 'message_stop') break;
        this.activity.stepEnded();
        this.usageChanged();
        break;
      case 'system':
        this.#readRetry(event);
        break;
      case 'rate_limit_event': {
        const { status, resetsAt } = event.rate_limit_info;
        this.#retryAt = status === 'rejected' && resetsAt ? 1000 * resetsAt : undefined;
        break;
      }
      case 'control_cancel_request':
        this.activity.withdraw(event.request_id);
        break;
      case 'result':
        if (this.prompt !== undefined && event.user_message_uuid === this.prompt) this.#readResult(event);
    }
  }

  countUpTo(total: Usage): void {
    if (total.tokens <= this.total.tokens) return;
    const more = subtractUsage(total, this.total);
    this.total = total;
    this.activity.used(more);
  }

  #readReply({ message, error, parent_tool_use_id: parent }: Extract<Event, { type: 'assistant' }>): void {
    // Claude Code words a provider's error as a reply of this model.
    if (message.model === '<synthetic>') {
      if (!parent) this.#error = error;
      return;
    }
    for (const { type, text, id, name, input } of message.content) {
      if (!parent) this.activity.replied(`anthropic/${message.model}`, text);
      if (type === 'tool_use') this.activity.callStarted(id, describeCall(name, input));
    }
  }

  #readRetry({ attempt, error, error_status: status }: Extract<Event, { type: 'system' }>): void {
    const message = `Claude Code got ${status ?? 'no answer'} from its provider (${error}).`;
    if (error !== 'authentication_failed') this.activity.retrying(message);
    else if (attempt > LOGIN_RETRIES) {
      this.activity.ended({ is: 'failed', cause: 'error', message: `${message} ${LOG_IN}` });
    }
  }

  #readResult(result: z.infer<typeof Result>): void {
    this.countUpTo({ tokens: result.modelUsage, cost: result.total_cost_usd });
    if (result.terminal_reason.startsWith('aborted')) this.activity.ended({ is: 'aborted' });
    else if (this.#error === 'max_output_tokens' || result.stop_reason === 'max_tokens') this.activity.answered(true);
    else if (result.is_error) this.activity.ended(this.#failure(result));
    else this.activity.answered();
  }

  #failure(result: z.infer<typeof Result>): TurnEnd {
    const message = result.result || result.errors.join(' ') || result.subtype;
    if (/prompt_too_long|blocking_limit/.test(result.terminal_reason))
      return { is: 'failed', cause: 'overflow', message };
    if (result.api_error_status === 401 || this.#error === 'authentication_failed')
      return { is: 'failed', cause: 'error', message: `${message.replace(/\.?$/, '.')} ${LOG_IN}` };
    const isOutage =
      isOutageStatus(result.api_error_status ?? undefined) ||
      /^(rate_limit|server_error|overloaded)$/.test(this.#error ?? '');
    return isOutage
      ? { is: 'failed', cause: 'outage', message, retryAt: this.#retryAt }
      : { is: 'failed', cause: 'error', message };
  }
}

/** The first line is for a person. The rest tells two calls of one tool on one file apart. */
function describeCall(tool: string, input: Record<string, unknown>): string {
  const { description: _, ...effective } = input;
  return `${tool}: ${mainInput(input)}\n${JSON.stringify(effective)}`;
}

export function mainInput(input: Record<string, unknown>): string {
  const main = MAIN_INPUTS.map((name) => input[name]).find((value) => typeof value === 'string');
  return main ?? JSON.stringify(input);
}
