import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { waitUntil } from '../../../../runtime/log/follow.ts';
import type { PermissionReply, TurnRef } from '../../../../runtime/ports/agent.ts';
import { realClock } from '../../../../runtime/system/clock.ts';
import { Activity } from '../shared/activity.ts';
import {
  type Client,
  descendants,
  type HostRequest,
  type HostSession,
  type NewSession,
  type Profile,
  requireSession,
  type StoredTurn,
} from '../shared/client.ts';
import { type HostModel, type ModelRef, splitModel } from '../shared/models.ts';
import { type Api, ApiError, ifFound } from '../shared/server-api.ts';
import { mayCountMore } from '../shared/steps.ts';
import { HostError, type Message, messagesBackTo, newestMessages, sessionPath } from './messages.ts';
import { Models, Profiles, Requests, Session, Statuses, toHostRules } from './records.ts';
import { idleTurn, stepsOf, turnIn } from './turn-state.ts';
import { requireSupportedHost } from './version.ts';

const ABORT_AGAIN_MS = 250;
/** The event that says why a prompt was refused comes just after the refusal, if at all. */
const EXPLAINING = { pollMs: 10, limitMs: 5000 };

const HostEvent = z.object({
  type: z.string(),
  properties: z.object({
    sessionID: z.string(),
    error: HostError.optional().catch(undefined),
    status: z.object({ type: z.string() }).optional(),
  }),
});

/** What became of a prompt that this process sent. The host says why one got no reply in an event only. */
type Sent = { number: number; ending?: Promise<void>; failure?: HostError; hostDied?: boolean };

export class Client1 implements Client {
  readonly activity = new Activity();
  readonly #directory: string;
  readonly #apiIn: (directory: string) => Api;
  readonly #folders = new Map<string, string>();
  /** By session. It is needed since the host calls a session idle until it has stored the prompt. */
  readonly #sent = new Map<string, Sent>();
  readonly #idle = new EventEmitter();

  constructor(directory: string, apiIn: (directory: string) => Api) {
    this.#directory = directory;
    this.#apiIn = apiIn;
  }

  /** Give it each of the host's events. */
  handleEvent(event: unknown): void {
    const { data } = HostEvent.safeParse(event);
    if (!data) return;
    const {
      type,
      properties: { sessionID, error, status },
    } = data;
    const sent = this.#sent.get(sessionID);
    if (error && sent?.ending) sent.failure = error;
    if (type === 'session.idle') this.#idle.emit(sessionID);
    if (type.startsWith('message.part.')) this.activity.gotOutput(sessionID);
    // The host says `busy` at every step.
    if (status?.type === 'busy') this.activity.stepEnded(sessionID);
    else if (status || type.startsWith('permission.')) this.activity.changed();
  }

  async models(): Promise<HostModel[]> {
    return Models.parse(await this.#get('/config/providers'));
  }

  async defaultModel(): Promise<ModelRef | undefined> {
    const { model } = z.object({ model: z.string().optional() }).parse(await this.#get('/config'));
    return model ? splitModel(model) : undefined;
  }

  async profiles(): Promise<Profile[]> {
    return Profiles.parse(await this.#get('/agent'));
  }

  async create({ parent, title, directory, profile, model, rules, role }: NewSession): Promise<string> {
    const body = {
      parentID: parent,
      title,
      agent: profile,
      model,
      permission: toHostRules(rules),
      metadata: { lmas: role },
    };
    const api = this.#apiIn(directory);
    await requireSupportedHost(api);
    const { id } = Session.parse(await api('POST', '/session', body));
    this.#folders.set(id, directory);
    return id;
  }

  async read(id: string): Promise<HostSession | undefined> {
    return Session.optional().parse(await ifFound(this.#get(sessionPath(id))));
  }

  async children(id: string): Promise<HostSession[]> {
    return z.array(Session).parse(await this.#get(`${sessionPath(id)}/children`));
  }

  async messages(id: string): Promise<unknown[]> {
    return z.array(z.unknown()).parse(await this.#get(`${sessionPath(id)}/message`));
  }

  async prompt(turn: TurnRef, text: string): Promise<void> {
    const session = await requireSession(this, turn.session.id);
    // The host goes on listing the requests of a turn that was aborted, and they would seem to be this one's.
    for (const stale of await this.#requestsOf(session.id)) await ifFound(this.reply(stale, { decision: 'reject' }));
    const body = {
      ...agentAndModelOf(session),
      messageID: `msg_${turnId(turn)}`,
      // Oh My OpenAgent takes any other prompt for a new goal, and refuses a long one.
      parts: [{ id: `prt_${turnId(turn)}`, type: 'text', text, synthetic: true }],
    };
    const sent: Sent = { number: turn.number };
    this.#sent.set(session.id, sent);
    sent.ending = this.#apiIn(session.directory)('POST', `${sessionPath(session.id)}/message`, body, {
      lastsATurn: true,
    })
      .then(
        () => void this.#sent.delete(session.id),
        async (error: unknown) => {
          if (!(error instanceof ApiError)) sent.hostDied = true;
          else if (!(await waitUntil(realClock, () => sent.failure, EXPLAINING)))
            sent.failure = { name: error.message, data: {} };
        },
      )
      .finally(() => {
        sent.ending = undefined;
        this.activity.changed();
      });
  }

  async readTurn(turn: TurnRef): Promise<StoredTurn> {
    const { id } = turn.session;
    const messageId = `msg_${turnId(turn)}`;
    const isPrompt = ({ info }: Message): boolean => info.id === messageId;
    const api = await this.#apiOf(id);
    const sent = this.#sent.get(id);
    const { ending, failure, hostDied = turn.isOrphan } = sent?.number === turn.number ? sent : {};
    const status = Statuses.parse(await api('GET', '/session/status'))[id];
    if (status?.type === 'retry') return { state: { is: 'retrying', message: status.message }, steps: [] };
    if (!status && !ending)
      return idleTurn(turnIn(await messagesBackTo(api, id, isPrompt), messageId), { hostDied, failure });
    const messages = await newestMessages(api, id, (newest) => newest.some(isPrompt) || !mayCountMore(stepsOf(newest)));
    const steps = stepsOf(messages.filter(({ info }) => info.time.created >= turn.startedAt));
    return { state: { is: 'working' }, steps };
  }

  async interrupt(id: string): Promise<void> {
    const api = await this.#apiOf(id);
    // An abort that comes before the turn has begun does nothing.
    do {
      await api('POST', `${sessionPath(id)}/abort`);
      await Promise.race([this.#sent.get(id)?.ending, sleep(ABORT_AGAIN_MS, undefined, { ref: false })]);
    } while (this.#sent.get(id)?.ending);
  }

  async pendingRequest(id: string): Promise<HostRequest | undefined> {
    return (await this.#requestsOf(id))[0];
  }

  async reply(
    { id, session }: Pick<HostRequest, 'id' | 'session'>,
    { decision, message }: PermissionReply,
  ): Promise<void> {
    const api = await this.#apiOf(session);
    await api('POST', `/permission/${encodeURIComponent(id)}/reply`, { reply: decision, message });
  }

  async isBusy(id: string): Promise<boolean> {
    return id in Statuses.parse(await (await this.#apiOf(id))('GET', '/session/status'));
  }

  async whenIdle(id: string): Promise<void> {
    const idle = once(this.#idle, id);
    if (await this.isBusy(id)) await idle;
  }

  async postNote(id: string, text: string): Promise<void> {
    const session = await requireSession(this, id);
    const body = { ...agentAndModelOf(session), noReply: true, parts: [{ type: 'text', text, ignored: true }] };
    await this.#apiIn(session.directory)('POST', `${sessionPath(id)}/message`, body);
  }

  async showToast(id: string, message: string): Promise<void> {
    await (await this.#apiOf(id))('POST', '/tui/show-toast', { title: 'lmas', message, variant: 'info' });
  }

  async #requestsOf(id: string): Promise<HostRequest[]> {
    const requests = Requests.parse(await (await this.#apiOf(id))('GET', '/permission'));
    if (requests.length === 0) return [];
    const family = [id, ...(await descendants(this, id)).map((subagent) => subagent.id)];
    return requests
      .filter(({ sessionID }) => family.includes(sessionID))
      .map(({ id, sessionID: session, permission: tool, patterns }) => ({ id, session, tool, patterns }));
  }

  #get(path: string): Promise<unknown> {
    return this.#apiIn(this.#directory)('GET', path);
  }

  /** A session runs in the host's instance for its folder, and only that one knows what it is doing. */
  async #apiOf(id: string): Promise<Api> {
    const folder = this.#folders.get(id) ?? (await requireSession(this, id)).directory;
    this.#folders.set(id, folder);
    return this.#apiIn(folder);
  }
}

/** A prompt that leaves these out resets its session to the default agent, which may have more rights. */
function agentAndModelOf({ profile, model }: HostSession): object {
  return {
    agent: profile,
    variant: model?.variant,
    model: model && { providerID: model.providerID, modelID: model.id },
  };
}

/** Message ids are global, and sending one again would not be harmless, so each turn has its own. */
function turnId({ session, number }: TurnRef): string {
  return `lmas_${session.id}_${String(number).padStart(4, '0')}`;
}
