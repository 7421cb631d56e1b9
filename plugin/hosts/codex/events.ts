import * as z from 'zod';
import { isOutageStatus } from '../../../runtime/ports/agent.ts';
import { clip } from '../../../runtime/text.ts';
import type { Activity } from '../shared/headless/activity.ts';
import type { TurnEnd } from '../shared/headless/records.ts';

const OUTAGES = /^(usageLimitExceeded|rateLimitExceeded|serverOverloaded|internalServerError|flexUnavailable)$/;
/** The items that are not tool calls. */
const NO_CALLS = /Message$|Review|^(reasoning|plan|hookPrompt|contextCompaction|functionCallOutput|subAgentActivity)$/;

const TurnError = z.object({
  message: z.string(),
  additionalDetails: z.string().nullish(),
  codexErrorInfo: z
    .union([z.string(), z.record(z.string(), z.object({ httpStatusCode: z.number().nullish() }))])
    .catch(''),
});
type TurnError = z.infer<typeof TurnError>;

const Item = z.object({
  type: z.string(),
  id: z.string(),
  clientId: z.string().nullish(),
  text: z.string().optional(),
  status: z.string().catch(''),
  command: z.string().optional(),
  changes: z.array(z.object({ path: z.string() })).optional(),
  tool: z.string().optional(),
  arguments: z.unknown().optional(),
  query: z.string().nullish(),
});
type Item = z.infer<typeof Item>;

export const Turn = z.object({ id: z.string(), status: z.string(), error: TurnError.nullish(), items: z.array(Item) });
export type Turn = z.infer<typeof Turn>;

const Tokens = z.object({ totalTokens: z.number() }).transform(({ totalTokens }) => totalTokens);
const Window = z.object({ usedPercent: z.number(), resetsAt: z.number().nullish() }).nullish();
const where = { threadId: z.string(), turnId: z.string() };

const Notification = z.discriminatedUnion('method', [
  z.object({ method: z.enum(['item/started', 'item/completed']), params: z.object({ ...where, item: Item }) }),
  z.object({
    method: z.enum(['turn/started', 'turn/completed']),
    params: z.object({ threadId: z.string(), turn: Turn }),
  }),
  z.object({ method: z.literal('error'), params: z.object({ error: TurnError, willRetry: z.boolean() }) }),
  z.object({
    method: z.literal('thread/tokenUsage/updated'),
    params: z.object({ ...where, tokenUsage: z.object({ total: Tokens, last: Tokens }) }),
  }),
  z.object({
    method: z.literal('account/rateLimits/updated'),
    params: z.object({ rateLimits: z.object({ primary: Window, secondary: Window }) }),
  }),
  z.object({
    method: z.enum(['item/agentMessage/delta', 'item/reasoning/summaryTextDelta', 'item/reasoning/textDelta']),
  }),
]);

/** Turns the notifications of one Codex server into the turn's activity. Subagents report there too, in other threads. */
export class EventReader {
  thread = '';
  /** As `provider/model`. */
  model = '';
  /** Codex's own id of the turn, once that has started. */
  turn: string | undefined;
  /** Resolves once `turn` is known. */
  readonly started: Promise<void>;
  /** What each item does, in words. A request to approve a change names only the item. */
  readonly calls = new Map<string, string>();
  readonly #startedTurns = new Set<string>();
  readonly #tokensByThread = new Map<string, number>();
  #retryAt: number | undefined;
  #onStart = (): void => {};

  constructor(readonly activity: Activity) {
    this.started = new Promise((resolve) => {
      this.#onStart = resolve;
    });
  }

  read(message: unknown): void {
    const event = Notification.safeParse(message).data;
    switch (event?.method) {
      case undefined:
        break;
      case 'item/started':
      case 'item/completed':
        this.#readItem(event.params.item, event.params.threadId, event.method === 'item/completed');
        break;
      case 'turn/started':
        this.#startedTurns.add(event.params.turn.id);
        if (event.params.threadId !== this.thread) break;
        this.turn ??= event.params.turn.id;
        this.#onStart();
        break;
      case 'turn/completed':
        this.readTurn(event.params.turn);
        break;
      case 'error':
        if (event.params.willRetry && !isRefusal(event.params.error)) this.activity.retrying(words(event.params.error));
        break;
      case 'thread/tokenUsage/updated':
        this.#readUsage(event.params);
        break;
      case 'account/rateLimits/updated': {
        const spent = Object.values(event.params.rateLimits).filter((window) => window && window.usedPercent >= 100);
        this.#retryAt = 1000 * Math.max(0, ...spent.map((window) => window?.resetsAt ?? 0)) || undefined;
        break;
      }
      default:
        this.activity.heard();
    }
  }

  readTurn({ id, status, error }: Turn): void {
    if (id !== this.turn || status === 'inProgress') return;
    if (status === 'completed') this.activity.answered();
    else if (error && /max_output_tokens/.test(words(error))) this.activity.answered(true);
    else this.activity.ended(error ? this.#failure(error) : { is: 'aborted' });
  }

  #readItem(item: Item, thread: string, isComplete: boolean): void {
    if (item.type === 'userMessage') return;
    const isAnswer = isComplete && item.type === 'agentMessage';
    if (thread === this.thread) this.activity.replied(this.model, isAnswer ? item.text : undefined);
    if (NO_CALLS.test(item.type)) return;
    if (isComplete) {
      this.activity.callEnded(item.id, item.status === 'failed' || item.status === 'declined');
    } else {
      this.calls.set(item.id, describeCall(item));
      this.activity.callStarted(item.id, describeCall(item));
    }
  }

  /** Codex repeats a thread's total when it resumes it, and sometimes when nothing was used. */
  #readUsage(event: { threadId: string; turnId: string; tokenUsage: { total: number; last: number } }): void {
    const { total, last } = event.tokenUsage;
    const tokens = total - (this.#tokensByThread.get(event.threadId) ?? total - last);
    this.#tokensByThread.set(event.threadId, total);
    if (tokens <= 0 || !this.#startedTurns.has(event.turnId)) return;
    // Codex reports no item for some calls, such as one that its sandbox refuses, so this may be the only sign of a reply.
    if (event.threadId === this.thread) this.activity.replied(this.model);
    this.activity.used({ tokens, cost: 0 });
  }

  #failure(error: TurnError): TurnEnd {
    const { codexErrorInfo: kind } = error;
    const message = words(error);
    if (kind === 'contextWindowExceeded' || /context_length_exceeded/.test(message))
      return { is: 'failed', cause: 'overflow', message };
    if (kind === 'unauthorized' || statusOf(error) === 401) {
      const advice = "Run `codex login`, or correct its provider's key.";
      return { is: 'failed', cause: 'error', message: `${clip(message, 300).replace(/\.?$/, '.')} ${advice}` };
    }
    const isOutage = typeof kind === 'string' ? OUTAGES.test(kind) : !isRefusal(error);
    return isOutage
      ? { is: 'failed', cause: 'outage', message, retryAt: this.#retryAt }
      : { is: 'failed', cause: 'error', message };
  }
}

/** Codex reports a 401 or a 404 as a failed connection, and retries it, although waiting will not help. */
function isRefusal(error: TurnError): boolean {
  const status = statusOf(error);
  return typeof status === 'number' && !isOutageStatus(status);
}

function statusOf({ codexErrorInfo: kind }: TurnError): number | null | undefined {
  return typeof kind === 'string' ? undefined : Object.values(kind)[0]?.httpStatusCode;
}

function words({ message, additionalDetails }: TurnError): string {
  return additionalDetails ? `${message}: ${additionalDetails}` : message;
}

function describeCall({ type, command, changes, tool, arguments: input, query }: Item): string {
  if (command !== undefined) return `Shell: ${withoutShell(command)}`;
  if (changes) return `Edit: ${changes.map(({ path }) => path).join(', ')}`;
  return `${tool ?? type}: ${query ?? JSON.stringify(input ?? {})}`;
}

/** Codex reports a command as `/bin/bash -lc 'COMMAND'`. */
export function withoutShell(command: string): string {
  return /^\/(?:usr\/)?bin\/\w*sh -l?c (?:'([^']*)'|([\w./-]+))$/.exec(command)?.slice(1).join('') ?? command;
}
