import type { AgentName } from '../../../../machines/graph/graph.ts';
import type { LmasError } from '../../../../runtime/errors.ts';
import type { Agent } from '../../../../runtime/ports/agent.ts';
import type { Project } from '../../../../runtime/ports/project.ts';
import type { Activity } from './activity.ts';
import type { Child } from './child.ts';
import type { Launch, SessionRecord } from './records.ts';

/** What differs between the agents that lmas runs as one child process for each turn. */
export type HeadlessProgram = {
  name: AgentName;
  title: string;
  check(project: Project, ...model: Parameters<Agent['check']>): ReturnType<Agent['check']>;
  /** Starts the program. It sends no prompt, and so costs nothing. */
  connect(setting: Setting): Connection;
  /** The fault that the program's last words stand for, if it would not start for a known reason. */
  explainExit?(reason: string): LmasError | undefined;
  /** Removes what the program leaves in `folder` if it is killed, and made after `since`. */
  tidy?(folder: string, since: number): void;
  /** The conversation, as the program keeps it. */
  messages(session: string, launch: Launch): unknown[];
};

export type Setting = {
  project: Project;
  spec: SessionRecord['spec'];
  env: NodeJS.ProcessEnv;
  /** Where the connection reports the turn. */
  activity: Activity;
  /** Without it, a new session is made. */
  resume?: { id: string; hasHistory: boolean };
};

/** A running program with one session open, which takes one prompt. */
export type Connection = {
  child: Child;
  /** Resolves once the session is open and has its rights. The other calls wait for nothing, so await this first. */
  ready: Promise<{ id: string; launch: Launch }>;
  setTitle(title: string): Promise<void>;
  hasPrompt(id: string): Promise<boolean>;
  prompt(id: string, text: string): Promise<void>;
  interrupt(): Promise<void>;
};
