import type { Rules } from './rules.ts';
import type { ClaudeStream, StreamHandlers } from './stream.ts';

/** All that differs between a session that reads and one that writes. Claude Code must be given it on every start. */
export type Rights = {
  flags: string[];
  /** For `--settings`. */
  settings: Record<string, unknown>;
  /** For the request `initialize`. */
  initialize: object;
  /** Runs before the prompt. Throws if the session cannot have these rights. Gives the permission rules in force. */
  establish(stream: ClaudeStream): Promise<Rules>;
  onRequest: StreamHandlers['onRequest'];
};
