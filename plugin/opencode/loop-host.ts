import * as z from 'zod';
import { LmasError } from '../../runtime/errors.ts';
import type { Origin } from '../../runtime/loops/start.ts';

/** The OpenCode that drives a loop for `lmas loop run`. */
export type LoopHost = {
  name: string;
  /** The presence that keeps the loop for this host, if other hosts of its kind could take it. */
  holder?: string;
  /** Each of these two starts the host if need be, and throws unless it has the plugin. */
  createSession(directory: string, title: string): Promise<string>;
  load(origin: Origin): Promise<void>;
  close(): Promise<void>;
};

/** `commands` is the host's list of slash commands. A host that cannot load a plugin says so only in its log. */
export function requirePlugin(commands: unknown): void {
  const listed = z.array(z.object({ name: z.string() })).parse(commands);
  if (listed.some(({ name }) => name === 'todolist-loop')) return;
  throw new LmasError('OpenCode has not loaded the lmas plugin.', 'Run `lmas install`, or `lmas doctor` to see why.');
}
