import * as z from 'zod';
import { isLive, type PermissionReply, type TurnRef } from '../../../../runtime/ports/agent.ts';
import { Activity } from '../shared/activity.ts';
import {
  type Client,
  descendants,
  type HostRequest,
  type HostSession,
  type NewSession,
  type Profile,
  type StoredTurn,
} from '../shared/client.ts';
import { type HostModel, ModelRef } from '../shared/models.ts';
import type { HostCalls } from './api.ts';
import { Agent, IsBusy, isMissingSession, listOf, Model, Requests, Session, toHostRules } from './records.ts';
import { Entry, storedTurn, Transcript } from './turn-state.ts';

const CHANGE = /^(session\.(execution|retry)|permission)\./;
const FROM_PROVIDER = /^session\.(text|reasoning|tool)\./;

const HostEvent = z.object({ type: z.string(), data: z.object({ sessionID: z.string() }) });

export class Client2 implements Client {
  readonly activity = new Activity();
  readonly #host: HostCalls;
  readonly #shareEnvironment: (session: string) => Promise<void>;
  /** For each turn that was seen live, by its message id. */
  readonly #hasGoneIdle = new Map<string, boolean>();

  /** `shareEnvironment` gives a session's shell the user's environment, which a child does not get from its parent. */
  constructor(host: HostCalls, shareEnvironment: (session: string) => Promise<void>) {
    this.#host = host;
    this.#shareEnvironment = shareEnvironment;
  }

  /** Give it each of the host's events. */
  handleEvent(event: unknown): void {
    const { type = '', data: { sessionID = '' } = {} } = HostEvent.safeParse(event).data ?? {};
    if (FROM_PROVIDER.test(type)) this.activity.gotOutput(sessionID);
    if (type === 'session.step.started') this.activity.stepEnded(sessionID);
    if (CHANGE.test(type)) this.activity.changed();
  }

  async models(): Promise<HostModel[]> {
    return listOf(Model, await this.#host.model.list());
  }

  async defaultModel(): Promise<ModelRef | undefined> {
    return z.object({ data: ModelRef }).safeParse(await this.#host.model.default()).data?.data;
  }

  async profiles(): Promise<Profile[]> {
    return listOf(Agent, await this.#host.agent.list());
  }

  async create({ parent, title, directory, profile, model, rules, role }: NewSession): Promise<string> {
    const created = await this.#host.session.create({
      ...(parent === undefined ? { location: { directory } } : { parentID: parent }),
      title,
      agent: profile,
      model,
      permissions: toHostRules(rules),
      // In a plugin the host takes no member that is undefined.
      metadata: JSON.parse(JSON.stringify({ lmas: role })),
    });
    const session = Session.parse(created);
    if (session.directory === directory) return session.id;
    // A child begins in its parent's folder, whatever is asked for.
    await this.#host.session.move({ sessionID: session.id, directory });
    await this.whenIdle(session.id);
    const moved = await this.read(session.id);
    if (moved?.directory === directory) return session.id;
    throw new Error(`OpenCode did not move the session to ${directory}.`);
  }

  read(sessionID: string): Promise<HostSession | undefined> {
    return this.#host.session.get({ sessionID }).then(Session.parse, (error: unknown) => {
      if (isMissingSession(error)) return undefined;
      throw error;
    });
  }

  async children(parentID: string): Promise<HostSession[]> {
    return listOf(Session, await this.#host.session.list({ parentID }));
  }

  async messages(sessionID: string): Promise<unknown[]> {
    return z.array(z.unknown()).parse(await this.#host.session.context({ sessionID }));
  }

  /** The host runs a prompt once however often its id is sent, so one that is still in the inbox does no harm. */
  async prompt(turn: TurnRef, text: string): Promise<void> {
    await this.#shareEnvironment(turn.session.id);
    await this.#host.session.prompt({ sessionID: turn.session.id, id: messageId(turn), text });
  }

  async readTurn(turn: TurnRef): Promise<StoredTurn> {
    const id = messageId(turn);
    const wasIdle = this.#hasGoneIdle.get(id);
    // In the other order, a prompt that is stored between the two calls would seem to have been compacted.
    const sentAt = await this.#sentAt(turn);
    const { state, steps } = storedTurn(Transcript.parse(await this.messages(turn.session.id)), id, sentAt);
    const looksLive = state.is !== 'answered' && isLive(state);
    if (!looksLive) this.#hasGoneIdle.delete(id);
    else if (wasIdle === undefined) this.#noticeIdle(turn);
    return { state: looksLive && wasIdle ? { is: 'cut' } : state, steps };
  }

  async interrupt(id: string): Promise<void> {
    // The session first, or it could start another subagent meanwhile.
    await this.#interruptOne(id);
    await Promise.all((await descendants(this, id)).map((subagent) => this.#interruptOne(subagent.id)));
  }

  async pendingRequest(id: string): Promise<HostRequest | undefined> {
    for (const sessionID of [id, ...(await descendants(this, id)).map((subagent) => subagent.id)]) {
      const [request] = Requests.parse(await this.#host.permission.list({ sessionID }));
      if (request) return { id: request.id, session: sessionID, tool: request.action, patterns: request.resources };
    }
    return undefined;
  }

  async reply({ id, session }: Pick<HostRequest, 'id' | 'session'>, reply: PermissionReply): Promise<void> {
    await this.#host.permission.reply({ sessionID: session, requestID: id, ...reply });
  }

  async isBusy(sessionID: string): Promise<boolean> {
    return IsBusy.parse(await this.#host.session.get({ sessionID }));
  }

  async whenIdle(sessionID: string): Promise<void> {
    await this.#host.session.wait({ sessionID });
  }

  /** The TUI shows the description. The text reaches the model with the session's next turn. */
  async postNote(sessionID: string, description: string): Promise<void> {
    const text = 'lmas showed the user a notice. It needs nothing from you.';
    await this.#host.session.synthetic({ sessionID, text, description, resume: false, metadata: { source: 'lmas' } });
  }

  /** When the host stored the prompt, if it has. A plugin cannot ask, and takes the turn's start for it. */
  async #sentAt(turn: TurnRef): Promise<number | undefined> {
    const { session } = this.#host;
    if (!session.message) return turn.startedAt;
    const prompt = await session.message({ sessionID: turn.session.id, messageID: messageId(turn) });
    return Entry.optional().parse(prompt)?.time.created;
  }

  async #interruptOne(sessionID: string): Promise<void> {
    await this.#host.session.interrupt({ sessionID, resume: false });
    await this.whenIdle(sessionID);
  }

  /** After a restart the service does not go on with a child's turn, and only `wait` tells that it is not running. */
  #noticeIdle(turn: TurnRef): void {
    const id = messageId(turn);
    this.#hasGoneIdle.set(id, false);
    this.whenIdle(turn.session.id).then(
      () => {
        if (this.#hasGoneIdle.has(id)) this.#hasGoneIdle.set(id, true);
        this.activity.changed();
      },
      () => this.#hasGoneIdle.delete(id),
    );
  }
}

function messageId({ session, number }: TurnRef): string {
  return `msg_lmas_${session.id}_${number}`;
}
