import type { Usage } from '../../../../machines/node/events.ts';
import { LmasError } from '../../../../runtime/errors.ts';
import type { PermissionReply, TurnRef, TurnState } from '../../../../runtime/ports/agent.ts';
import type { Activity } from './activity.ts';
import type { HostModel, ModelRef } from './models.ts';
import type { Rule } from './rights.ts';
import type { Role } from './role.ts';
import type { Step } from './steps.ts';

/** One of OpenCode's own agents, such as `build`. A session can be started with one that `isPrimary`. */
export type Profile = { name: string; isPrimary: boolean; model?: ModelRef; rules: Rule[] };

export type NewSession = {
  parent?: string;
  title: string;
  directory: string;
  profile?: string;
  model?: ModelRef;
  rules: Rule[];
  role?: Role;
};

export type HostSession = Omit<NewSession, 'title'> & Usage & { id: string };

export type HostRequest = { id: string; session: string; tool: string; patterns: string[] };

/** What the host has stored of a turn. The engine works out the answer and the progress from the steps. */
export type StoredTurn = {
  state: Exclude<TurnState, { is: 'answered' | 'asking' }> | { is: 'answered' };
  steps: Step[];
};

/** The calls of one version of OpenCode, made from inside its plugin or over HTTP. Lists are those of one folder. */
export type Client = {
  activity: Activity;
  models(): Promise<HostModel[]>;
  /** Undefined if the host chooses only when a session is first prompted. */
  defaultModel(): Promise<ModelRef | undefined>;
  /** The default one is first. */
  profiles(): Promise<Profile[]>;

  create(session: NewSession): Promise<string>;
  /** Undefined if there is no such session. */
  read(id: string): Promise<HostSession | undefined>;
  children(id: string): Promise<HostSession[]>;
  messages(id: string): Promise<unknown[]>;

  prompt(turn: TurnRef, text: string): Promise<void>;
  readTurn(turn: TurnRef): Promise<StoredTurn>;
  /** Returns once the session and its subagents are idle. */
  interrupt(id: string): Promise<void>;
  /** A permission request of the session or of a subagent of it. */
  pendingRequest(id: string): Promise<HostRequest | undefined>;
  reply(request: Pick<HostRequest, 'id' | 'session'>, reply: PermissionReply): Promise<void>;

  isBusy(id: string): Promise<boolean>;
  whenIdle(id: string): Promise<void>;
  /** Adds a message that the person sees, with no model request. The session must be idle. */
  postNote(id: string, text: string): Promise<void>;
  showToast?(id: string, text: string): Promise<void>;
};

export async function requireSession(client: Pick<Client, 'read'>, id: string): Promise<HostSession> {
  const session = await client.read(id);
  if (session) return session;
  throw new LmasError(`OpenCode no longer has the session ${id}.`, 'The work needs a new session.');
}

/** The subagents' sessions of a session, at any depth. */
export async function descendants(client: Pick<Client, 'children'>, id: string): Promise<HostSession[]> {
  const children = await client.children(id);
  return [...children, ...(await Promise.all(children.map((child) => descendants(client, child.id)))).flat()];
}
