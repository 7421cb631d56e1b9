import type { ModelChoice, Session, Turn } from '../../machines/review/events.ts';
import type { Project } from '../ports/project.ts';

export type TurnRequest = ModelChoice & {
  project: Project;
  /** An existing private folder, for the turn's prompt, command, configuration, output and transcript. */
  dir: string;
  title: string;
  prompt: string;
  /** `read` can read and search the project, apart from what is hidden, and nothing else. */
  rights: 'read' | 'build';
  /** A folder outside the project that the agent may read. The same in every turn of a session. */
  promptFiles?: string | undefined;
  resume?: Session | undefined;
};

/** `text` is the last message of this turn alone. It counts only if there is no `failure`. */
export type TurnOutcome = { turn: Turn; text: string; failure: string | undefined };

/** Another agent, reached one turn at a time. */
export type Agent = {
  /** Throws if it is not installed, or does not have that model. */
  check(project: Project, speaker: ModelChoice): Promise<void>;
  takeTurn(request: TurnRequest): Promise<TurnOutcome>;
};
