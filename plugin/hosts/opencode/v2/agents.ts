import * as z from 'zod';
import type { SessionDefaults } from '../../../../machines/loop/events.ts';
import type { Usage } from '../../../../machines/node/events.ts';
import { LmasError } from '../../../../runtime/errors.ts';
import {
  type Agent as AgentPort,
  isLive,
  type ModelChoice,
  type Parent,
  type PermissionReply,
  type PermissionRequest,
  type Session as SessionRef,
  type SessionSpec,
  type TurnRef,
  type TurnState,
} from '../../../../runtime/ports/agent.ts';
import { requireModel, splitModel } from '../shared/models.ts';
import { childRules, describeRequest } from '../shared/rights.ts';
import { runningService, serverApi } from '../shared/server-api.ts';
import { stopStrayCommands } from '../shared/stray-commands.ts';
import { family, totalUsage } from '../shared/usage.ts';
import type { LoopContext } from './loop-api.ts';
import { OPENCODE_2, shareEnvironment } from './loop-host.ts';
import { Agent, listOf, ModelRef, Requests, Session } from './records.ts';
import { Transcript, turnState } from './turn-state.ts';

const ACTIVITY = /^(session\.(created|execution\.|retry\.|step\.started)|permission\.)/;

export class Agents2 implements AgentPort, Omit<Parent, 'models'> {
  readonly host = OPENCODE_2;
  readonly handoff = { adapter: 'opencode', address: { major: '2' } };
  readonly environment: Parent['environment'];
  readonly #host: LoopContext;
  /** For each turn that was seen live, by its message id. */
  readonly #hasGoneIdle = new Map<string, boolean>();
  readonly #heldNotes = new Map<string, string[]>();

  constructor(host: LoopContext, environment: Parent['environment']) {
    this.#host = host;
    this.environment = environment;
  }

  async defaultsOf(session: string): Promise<SessionDefaults> {
    const [own, agents] = await Promise.all([this.#read(session), this.#agents()]);
    // The default agent is listed first.
    const agent = agents.find(({ id, mode, hidden }) =>
      own.agent ? id === own.agent : mode !== 'subagent' && !hidden,
    );
    const model =
      own.model ?? agent?.model ?? z.object({ data: ModelRef }).safeParse(await this.#host.model.default()).data?.data;
    if (!agent || !model) {
      throw new LmasError(
        'OpenCode has no agent or model for this session.',
        'Choose them, or set them in its config.',
      );
    }
    return { agent: agent.id, model: { provider: model.providerID, model: model.id }, variant: model.variant };
  }

  async check({ model }: ModelChoice): Promise<{ isPriced: boolean }> {
    requireModel(
      model,
      listOf(ModelRef, await this.#host.model.list()).map(({ providerID, id }) => `${providerID}/${id}`),
    );
    return { isPriced: true };
  }

  async open({
    parent = '',
    folder,
    title,
    model: { profile: agent, model = '', variant },
    access,
  }: SessionSpec): Promise<SessionRef> {
    const [{ permissions }, agents] = await Promise.all([this.#read(parent), this.#agents()]);
    const rules = childRules(access, agents.find(({ id }) => id === agent)?.permissions ?? [], permissions);
    const child = await this.#host.session.create({
      parentID: parent,
      title,
      agent,
      model: { ...splitModel(model), variant },
      permissions: rules.map(({ tool, pattern, effect }) => ({ action: tool, resource: pattern, effect })),
    });
    return { agent: 'opencode', id: Session.parse(child).id, folder };
  }

  /** The host runs a prompt once however often its id is sent, so one that is still in the inbox does no harm. */
  async send(turn: TurnRef, text: string): Promise<void> {
    await this.#inheritEnvironment(turn.session.id);
    await this.#host.session.prompt({ sessionID: turn.session.id, id: messageId(turn), text });
  }

  async look(turn: TurnRef): Promise<TurnState> {
    const id = messageId(turn);
    const wasIdle = this.#hasGoneIdle.get(id);
    const transcript = Transcript.parse(await this.#host.session.context({ sessionID: turn.session.id }));
    const state = turnState(transcript, id, turn.startedAt);
    if (wasIdle || !isLive(state)) {
      this.#hasGoneIdle.delete(id);
      return isLive(state) ? { is: 'cut' } : state;
    }
    if (wasIdle === undefined) this.#noticeIdle(turn);
    const request = state.is === 'working' && (await this.#pendingRequest(turn.session));
    return request ? { is: 'asking', request } : state;
  }

  async abort({ id: session }: SessionRef): Promise<void> {
    const sessions = (await this.#family(session)).map(({ id }) => id);
    for (const sessionID of sessions) {
      await this.#host.session.interrupt({ sessionID, resume: false });
      await this.#host.session.wait({ sessionID });
    }
    await stopStrayCommands(sessions);
  }

  async reply({ id, session: { id: session } }: PermissionRequest, reply: PermissionReply): Promise<void> {
    await this.#host.permission.reply({ sessionID: session, requestID: id, ...reply });
  }

  async usage({ id: session }: SessionRef): Promise<Usage> {
    return totalUsage(await this.#family(session));
  }

  /** A note in a busy session would cost a model request, so it waits for the end of the turn. */
  async tell(sessionID: string, text: string): Promise<void> {
    const { time } = await this.#read(sessionID);
    const held = this.#heldNotes.get(sessionID);
    if (held) return void held.push(text);
    if (time.busy <= time.idle) return this.#postNote(sessionID, text);
    const notes = [text];
    this.#heldNotes.set(sessionID, notes);
    this.#host.session
      .wait({ sessionID })
      .finally(() => this.#heldNotes.delete(sessionID))
      .then(() => this.#postNote(sessionID, notes.join('\n\n')))
      // The session was deleted, or the project unloaded.
      .catch(() => {});
  }

  watch(listener: () => void): () => void {
    const subscription = new AbortController();
    const listen = async (): Promise<void> => {
      for await (const { type } of this.#host.event.subscribe({ signal: subscription.signal })) {
        if (ACTIVITY.test(type)) listener();
      }
    };
    // Events only save the wait for the next poll.
    listen().catch(() => {});
    return (): void => subscription.abort();
  }

  /** After a restart the service does not go on with a child's turn, and only `wait` tells that it is not running. */
  #noticeIdle(turn: TurnRef): void {
    const id = messageId(turn);
    this.#hasGoneIdle.set(id, false);
    this.#host.session.wait({ sessionID: turn.session.id }).then(
      () => this.#hasGoneIdle.has(id) && this.#hasGoneIdle.set(id, true),
      () => this.#hasGoneIdle.delete(id),
    );
  }

  /** The TUI shows the description. The text reaches the model with the session's next turn. */
  async #postNote(sessionID: string, description: string): Promise<void> {
    const text = 'lmas showed the user a notice. It needs nothing from you.';
    await this.#host.session.synthetic({ sessionID, text, description, resume: false, metadata: { source: 'lmas' } });
  }

  async #read(sessionID: string): Promise<Session> {
    return Session.parse(await this.#host.session.get({ sessionID }));
  }

  async #agents(): Promise<z.infer<typeof Agent>[]> {
    return listOf(Agent, await this.#host.agent.list());
  }

  async #family(session: string): Promise<Session[]> {
    const childrenOf = async (parentID: string): Promise<Session[]> =>
      listOf(Session, await this.#host.session.list({ parentID }));
    return family(await this.#read(session), childrenOf);
  }

  async #pendingRequest(session: SessionRef): Promise<PermissionRequest | undefined> {
    for (const { id: sessionID } of await this.#family(session.id)) {
      const [request] = Requests.parse(await this.#host.permission.list({ sessionID }));
      if (request)
        return {
          id: request.id,
          session: { ...session, id: sessionID },
          text: describeRequest(request.action, request.resources),
        };
    }
    return undefined;
  }

  /** A child does not get its parent's environment, and only HTTP can set one. A standalone server has the user's. */
  async #inheritEnvironment(session: string): Promise<void> {
    const service = process.argv.includes('--service') ? runningService() : undefined;
    const { parentID } = await this.#read(session);
    if (!service || parentID === undefined) return;
    await shareEnvironment(
      serverApi(service, this.#host.location.directory),
      session,
      await this.environment(parentID),
    );
  }
}

function messageId({ session, number }: TurnRef): string {
  return `msg_lmas_${session.id}_${number}`;
}
