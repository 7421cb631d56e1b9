import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import type { SessionDefaults } from '../../../../machines/loop/events.ts';
import type { Usage } from '../../../../machines/node/events.ts';
import { explain, LmasError } from '../../../../runtime/errors.ts';
import type {
  Agent as AgentPort,
  ModelChoice,
  Parent,
  PermissionReply,
  PermissionRequest,
  Session as SessionRef,
  SessionSpec,
  TurnRef,
  TurnState,
} from '../../../../runtime/ports/agent.ts';
import { requireModel, splitModel } from '../shared/models.ts';
import { childRules, describeRequest } from '../shared/rights.ts';
import type { Api } from '../shared/server-api.ts';
import { stopStrayCommands } from '../shared/stray-commands.ts';
import { family, totalUsage } from '../shared/usage.ts';
import { OPENCODE_1 } from './loop-host.ts';
import { sessionPath } from './messages.ts';
import { postNote, Rules, readSession, readStatuses, Session, speakerIn, speakingAs } from './sessions.ts';
import { HostError, idleTurnState, Transcript } from './turn-state.ts';

const ABORT_AGAIN_MS = 250;
const ACTIVITY = /^(session\.(status|created)|permission\.(asked|replied))$/;

const AgentList = z.array(z.object({ name: z.string(), permission: Rules }));
const Providers = z.object({
  providers: z.array(z.object({ id: z.string(), models: z.record(z.string(), z.unknown()) })),
});
const Requests = z.array(
  z.object({ id: z.string(), sessionID: z.string(), permission: z.string(), patterns: z.array(z.string()) }),
);
const SessionEvent = z.object({ sessionID: z.string(), error: HostError.optional() });

export type OpenCodeClient = {
  directory: string;
  apiIn(directory: string): Api;
  /** What the shell tool would get in that folder. */
  shellEnvironment(): Promise<NodeJS.ProcessEnv>;
};

export class Agents1 implements AgentPort, Omit<Parent, 'models'> {
  readonly host = OPENCODE_1;
  readonly handoff = { adapter: 'opencode', address: { major: '1' } };
  readonly #reach: OpenCodeClient;
  readonly #listeners = new Set<() => void>();
  readonly #folders = new Map<string, string>();
  /** A session looks idle until the host has stored our prompt, so the prompts in flight are kept here. */
  readonly #prompts = new Map<string, Promise<void>>();
  /** Why a prompt got no reply at all. The host says that in an event only. */
  readonly #failures = new Map<string, HostError>();
  readonly #heldNotes = new Map<string, string[]>();

  constructor(reach: OpenCodeClient) {
    this.#reach = reach;
  }

  async defaultsOf(session: string): Promise<SessionDefaults> {
    const api = await this.#api(session);
    const known = speakerIn(await readSession(api, session));
    if (known) return known;
    // The host chooses a new session's agent and model with its first message.
    await postNote(api, session, 'The sessions of a loop are children of this one.');
    const chosen = speakerIn(await readSession(api, session));
    if (chosen) return chosen;
    throw new LmasError('OpenCode has no model for this session.', 'Choose one, or set "model" in its config.');
  }

  async check({ model }: ModelChoice): Promise<{ isPriced: boolean }> {
    const { providers } = Providers.parse(await this.#reach.apiIn(this.#reach.directory)('GET', '/config/providers'));
    requireModel(
      model,
      providers.flatMap(({ id, models }) => Object.keys(models).map((name) => `${id}/${name}`)),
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
    const api = await this.#api(parent);
    const [{ permission }, agents] = await Promise.all([
      readSession(api, parent),
      access === 'read' ? api('GET', '/agent') : [],
    ]);
    const ofAgent = AgentList.parse(agents).find(({ name }) => name === agent)?.permission ?? [];
    const rules = childRules(access, ofAgent, permission);
    const child = Session.parse(
      await api('POST', '/session', {
        parentID: parent,
        title,
        agent,
        model: { ...splitModel(model), variant },
        permission: rules.map(({ tool, pattern, effect }) => ({ permission: tool, pattern, action: effect })),
      }),
    );
    this.#folders.set(child.id, child.directory);
    return { agent: 'opencode', id: child.id, folder };
  }

  async send(turn: TurnRef, text: string): Promise<void> {
    const session = turn.session.id;
    const api = await this.#api(session);
    const body = {
      ...speakingAs(await readSession(api, session)),
      messageID: `msg_${turnId(turn)}`,
      // Oh My OpenAgent takes any other prompt for a new goal, and refuses a long one.
      parts: [{ id: `prt_${turnId(turn)}`, type: 'text', text, synthetic: true }],
    };
    this.#failures.delete(session);
    const prompt = api('POST', `${sessionPath(session)}/message`, body)
      .then(
        () => void this.#failures.delete(session),
        (error: unknown) => {
          if (!this.#failures.has(session)) this.#failures.set(session, { name: explain(error), data: {} });
        },
      )
      .finally(() => {
        this.#prompts.delete(session);
        this.#stir();
      });
    this.#prompts.set(session, prompt);
  }

  async look(turn: TurnRef): Promise<TurnState> {
    const session = turn.session.id;
    const api = await this.#api(session);
    const isInFlight = this.#prompts.has(session);
    const status = (await readStatuses(api))[session];
    if (status?.type === 'retry') return { is: 'retrying', message: status.message };
    if (status || isInFlight) {
      const request = await this.#pendingRequest(api, turn.session);
      return request ? { is: 'asking', request } : { is: 'working' };
    }
    const transcript = Transcript.parse(await api('GET', `${sessionPath(session)}/message`));
    return idleTurnState(transcript, { ...turn, id: `msg_${turnId(turn)}` }, this.#failures.get(session));
  }

  async abort({ id: session }: Pick<SessionRef, 'id'>): Promise<void> {
    const api = await this.#api(session);
    // An abort that comes before the turn has begun does nothing.
    do {
      await api('POST', `${sessionPath(session)}/abort`);
      await Promise.race([this.#prompts.get(session), sleep(ABORT_AGAIN_MS)]);
    } while (this.#prompts.has(session));
    await stopStrayCommands((await readFamily(api, session)).map(({ id }) => id));
  }

  /** Stops every turn that this instance began. */
  async abortAll(): Promise<void> {
    await Promise.allSettled([...this.#prompts.keys()].map((id) => this.abort({ id })));
  }

  async reply(
    { id, session: { id: session } }: PermissionRequest,
    { decision, message }: PermissionReply,
  ): Promise<void> {
    await (await this.#api(session))('POST', `/permission/${encodeURIComponent(id)}/reply`, {
      reply: decision,
      message,
    });
  }

  async usage({ id: session }: SessionRef): Promise<Usage> {
    return totalUsage(await readFamily(await this.#api(session), session));
  }

  environment(): Promise<NodeJS.ProcessEnv> {
    return this.#reach.shellEnvironment();
  }

  /** A note in a busy session would cost a model request, so it is a toast for now and a note once the turn ends. */
  async tell(session: string, text: string): Promise<void> {
    const api = await this.#api(session);
    if (!(await readStatuses(api))[session]) return postNote(api, session, text);
    this.#heldNotes.set(session, [...(this.#heldNotes.get(session) ?? []), text]);
    await api('POST', '/tui/show-toast', { title: 'lmas', message: text, variant: 'info' });
  }

  watch(listener: () => void): () => void {
    this.#listeners.add(listener);
    return (): void => void this.#listeners.delete(listener);
  }

  /** Call it from the `event` hook. */
  async hear({ type, properties }: { type: string; properties: unknown }): Promise<void> {
    if (ACTIVITY.test(type)) this.#stir();
    if (type !== 'session.error' && type !== 'session.idle') return;
    const { sessionID = '', error } = SessionEvent.safeParse(properties).data ?? {};
    if (error && this.#prompts.has(sessionID)) this.#failures.set(sessionID, error);
    const notes = type === 'session.idle' && this.#heldNotes.get(sessionID);
    if (!notes) return;
    this.#heldNotes.delete(sessionID);
    await this.tell(sessionID, notes.join('\n\n'));
  }

  #stir(): void {
    for (const listener of this.#listeners) listener();
  }

  /** A session runs in the host's instance for its folder, which need not be ours. */
  async #api(session: string): Promise<Api> {
    const { apiIn, directory } = this.#reach;
    const folder = this.#folders.get(session) ?? (await readSession(apiIn(directory), session)).directory;
    this.#folders.set(session, folder);
    return apiIn(folder);
  }

  async #pendingRequest(api: Api, session: SessionRef): Promise<PermissionRequest | undefined> {
    const requests = Requests.parse(await api('GET', '/permission'));
    const ours = requests.length === 0 ? [] : await readFamily(api, session.id);
    const request = requests.find(({ sessionID }) => ours.some(({ id }) => id === sessionID));
    return (
      request && {
        id: request.id,
        session: { ...session, id: request.sessionID },
        text: describeRequest(request.permission, request.patterns),
      }
    );
  }
}

/** Message ids are global, and sending one again would not be harmless, so each turn has its own. */
function turnId({ session, number }: TurnRef): string {
  return `lmas_${session.id}_${String(number).padStart(4, '0')}`;
}

async function readFamily(api: Api, session: string): Promise<Session[]> {
  const childrenOf = async (id: string): Promise<Session[]> =>
    z.array(Session).parse(await api('GET', `${sessionPath(id)}/children`));
  return family(await readSession(api, session), childrenOf);
}
