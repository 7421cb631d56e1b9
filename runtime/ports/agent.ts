import type { AgentName, ModelOverrides } from '../../machines/graph/graph.ts';
import type { Handoff } from '../../machines/handoff/events.ts';
import type { SessionDefaults } from '../../machines/loop/events.ts';
import type { Usage } from '../../machines/node/events.ts';

/** Holds the project's root in the environment of every role's shell, job and gate. */
export const ROLE_VARIABLE = 'LMAS_ROLE_OF';

/** `model` is the program's own name for it, and `profile` one of OpenCode's agents. What is left out is the user's default. */
export type ModelChoice = { model?: string; variant?: string; profile?: string };

export type SessionSpec = {
  /** Where the session works: the project, a folder in it, or a worktree. */
  folder: string;
  title: string;
  model: ModelChoice;
  /** `write` has the rights of the user's own settings. `read` can only read and search, and never a secret. */
  access: 'write' | 'read';
  /** A session of the same program, whose rights this one inherits. */
  parent?: string;
  /** A folder outside `folder` that the session may read. */
  alsoRead?: string;
  /** A `write` session that may not use git's history or branch commands, publish, use the network, ask, or start subagents or jobs. */
  isConfined?: boolean;
};

/** All that a log keeps of a session, and all that another process needs to reach it. */
export type Session = { agent: AgentName; id: string; folder: string };

/** One prompt and all that follows from it. `number` counts from 1. An orphan's driver has died. */
export type TurnRef = { session: Session; number: number; startedAt: number; isOrphan?: boolean };

export type PermissionRequest = { id: string; session: Session; text: string };
export type PermissionReply = { decision: 'once' | 'always' | 'reject'; message?: string };

/** What a running turn has done so far. Whatever an engine cannot see, it leaves out. */
export type Progress = {
  /** The latest tool call, in one line. */
  doing?: string;
  /** The turn waits for the provider, and no tool call is running. */
  isWaitingForModel?: boolean;
  /** When the provider last sent anything, or a tool call ended. */
  activeAt?: number;
  /** How often the latest tool call has failed, with only other repeated failures in between. */
  repeatedFailures?: number;
  /** How many requests in a row gave neither text nor a tool call. */
  emptySteps?: number;
};

export type TurnState =
  | { is: 'unsent' }
  | ({ is: 'working' } & Progress)
  /** The provider is down, and the program itself is trying again. */
  | { is: 'retrying'; message: string }
  | { is: 'asking'; request: PermissionRequest }
  /** `models` are those that answered. `isCutOff` if the last text stopped at the model's output limit. */
  | { is: 'answered'; texts: string[]; models?: string[]; isCutOff?: boolean }
  /** Someone interrupted it, or the program died under it. */
  | { is: 'aborted' | 'cut' }
  /**
   * An outage is a 429, a 5xx, a subscription's limit or no connection; `retryAt` is when the provider says that it ends.
   * An overflow is a session that no longer fits the model's context. `isUnsent` if the prompt was not even stored.
   */
  | { is: 'failed'; cause: 'outage' | 'overflow' | 'error'; message: string; retryAt?: number; isUnsent?: boolean };

/** One coding agent's sessions. Every call works from a new process too. A subagent's acts count as its parent's. */
export type Agent = {
  /**
   * Throws if the program, its login or the model is missing, or if it `reviews` and could read nothing here.
   * `isPriced` is false if its turns report no cost, or only a guess.
   */
  check(model: ModelChoice, use?: { reviews: boolean }): Promise<{ isPriced: boolean }>;
  open(spec: SessionSpec): Promise<Session>;
  /** Returns without waiting for the turn. Call it only for a turn that is `unsent`, as one just sent may still be. */
  send(turn: TurnRef, text: string): Promise<void>;
  look(turn: TurnRef): Promise<TurnState>;
  /**
   * Returns once the session is idle and nothing that its shell started is still running, apart from lmas jobs.
   * A session that no longer exists counts as stopped.
   */
  abort(session: Session): Promise<void>;
  reply(request: PermissionRequest, reply: PermissionReply): Promise<void>;
  /** Those of the paths, from the top of its tree, that the user's rules keep from a `read` session. They need not exist. */
  denied(session: Session, paths: string[]): Promise<string[]>;
  /** The session's total so far. */
  usage(session: Session): Promise<Usage>;
  /** Calls `listener` when some turn may have moved on. Returns a function that ends this. */
  watch(listener: () => void): () => void;
  transcript?(session: Session): Promise<Transcript>;
};

/** For a review's files. `config` is what lmas added to the program's own, and `messages` are in the program's own form. */
export type Transcript = { executable: string; version?: string; argv: string[]; config?: object; messages: unknown[] };

/** The agent of that name. Cheap to call again: a program is started only when a call needs it. */
export type Agents = (name: AgentName) => Agent;

/** The OpenCode session that a loop was started in. Its roles are children of it, and its notices are shown there. */
export type Parent = {
  /** How a handoff names this kind of host. */
  handoff: Pick<Handoff, 'adapter' | 'address'>;
  /** The models that the plugin's options give the roles. Throws if those are wrong. */
  models(): ModelOverrides;
  defaultsOf(session: string): Promise<SessionDefaults>;
  /** What a command in the session's shell tool would get. */
  environment(session: string): Promise<NodeJS.ProcessEnv>;
  /** Shows text to the person in a session, with no model request. */
  tell(session: string, text: string): Promise<void>;
};

export function isLive({ is }: TurnState): boolean {
  return is === 'working' || is === 'retrying' || is === 'asking';
}

export function isOutageStatus(status: number | undefined): boolean {
  return status === 429 || (status !== undefined && status >= 500);
}
