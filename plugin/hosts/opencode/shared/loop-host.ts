import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { explain, LmasError } from '../../../../runtime/errors.ts';
import type { Origin } from '../../../../runtime/loops/start.ts';
import { ApiError } from './server-api.ts';

/** Offline, OpenCode 1 waits over a minute for a package registry. */
const LOAD_LIMIT_MS = 180_000;
const LOAD_POLL_MS = 50;

const Commands = z.array(z.object({ name: z.string() })).optional();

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

/**
 * Has a host load a project, and throws unless the plugin is there: a host that cannot load one says so only in its log.
 * `listCommands` gives undefined while the host is still loading.
 */
export async function requirePlugin(listCommands: () => Promise<unknown>): Promise<void> {
  for (const deadline = Date.now() + LOAD_LIMIT_MS; Date.now() < deadline; await sleep(LOAD_POLL_MS)) {
    const commands = Commands.parse(await listCommands().catch(unlessStillLoading));
    if (commands?.some(({ name }) => name === 'todolist-loop')) return;
    if (commands) break;
  }
  throw new LmasError('OpenCode has not loaded the lmas plugin.', 'Run `lmas install`, or `lmas doctor` to see why.');
}

function unlessStillLoading(error: unknown): undefined {
  if (error instanceof ApiError ? error.status === 503 : explain(error).includes('ETIMEDOUT')) return undefined;
  throw error;
}
