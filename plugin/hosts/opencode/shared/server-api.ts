import { type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import * as z from 'zod';
import { explain, LmasError } from '../../../../runtime/errors.ts';
import { parseJson } from '../../../../runtime/json.ts';
import { waitUntil } from '../../../../runtime/log/follow.ts';
import { realClock } from '../../../../runtime/system/clock.ts';
import { type HttpResponse, httpRequest } from '../../../../runtime/system/http.ts';

type Method = 'GET' | 'POST' | 'PUT';

/**
 * Calls an OpenCode server about one folder, and returns the parsed answer. Throws `ApiError` unless it is 2xx.
 * A call that `lastsATurn` has no time limit.
 */
export type Api = (method: Method, path: string, body?: object, options?: { lastsATurn: boolean }) => Promise<unknown>;

/** `credentials` is `user:password`. */
export type Server = { url: string; credentials?: string };

const MOST_TRIES = 6;
/** Offline, OpenCode 1 can wait over a minute for a package registry. */
const LOADING = { pollMs: 50, limitMs: 180_000 };

/** lmas 0.1.0 lacks this command, and also the hooks that hold a reviewer to its limits. */
const PLUGIN_COMMAND = 'loop-accept';

const Commands = z.array(z.object({ name: z.string() })).optional();

export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, path: string) {
    const hint = status === 401 ? ': the password is missing or wrong' : '';
    super(`OpenCode answered ${path.replace(/\?.*/, '')} with HTTP ${status}${hint}`);
    this.status = status;
  }
}

export function serverApi(server: Server, directory: string): Api {
  const once: (...call: Parameters<Api>) => Promise<HttpResponse> = async (method, path, body, options) => {
    const json = body && JSON.stringify(body);
    if (!options?.lastsATurn)
      return httpRequest(server.url + path, { method, headers: headersFor(server, directory), body: json });
    const response = await openRequest(server, directory, method, path, json);
    return { status: response.statusCode ?? 0, body: await text(response) };
  };
  return async (method, path, body, options) => {
    for (let tries = 1; ; tries += 1) {
      const response = await once(method, path, body, options);
      if (response.status < 300) return parseJson(z.unknown(), response.body);
      if (!isWorthRepeating(response.body, tries)) throw new ApiError(response.status, path);
    }
  };
}

/** A request with no time limit, to a server on this machine. */
export function openRequest(
  server: Server,
  directory: string,
  method: Method,
  path: string,
  body?: string,
): Promise<IncomingMessage> {
  const options = { method, headers: headersFor(server, directory), agent: false };
  return new Promise((resolve, reject) =>
    request(server.url + path, options, resolve)
      .on('error', reject)
      .end(body),
  );
}

/** On a busy machine OpenCode 2 gives up on a project's plugins after 5 seconds, before it has done anything. */
function isWorthRepeating(refusal: string, tries: number): boolean {
  return refusal.includes('did not finish activating') && tries < MOST_TRIES;
}

/** Undefined in place of a 404. */
export function ifFound<T>(asking: Promise<T>): Promise<T | undefined> {
  return asking.catch((error: unknown) => {
    if (error instanceof ApiError && error.status === 404) return undefined;
    throw error;
  });
}

/**
 * Has a host load a folder, and throws unless the plugin is there: a host that cannot load one says so only in its log.
 * `listCommands` gives undefined while the host is still loading.
 */
export async function requirePlugin(listCommands: () => Promise<unknown>): Promise<void> {
  const commands = await waitUntil(realClock, () => listCommands().catch(ignoreIfLoading), LOADING);
  if (Commands.parse(commands)?.some(({ name }) => name === PLUGIN_COMMAND)) return;
  throw new LmasError(
    'OpenCode has not loaded this version of the lmas plugin.',
    'Run `lmas install` and restart OpenCode, or run `lmas doctor` to see why.',
  );
}

export function ignoreIfLoading(error: unknown): undefined {
  if (error instanceof ApiError ? error.status === 503 : explain(error).includes('ETIMEDOUT')) return undefined;
  throw error;
}

function headersFor({ credentials }: Server, directory: string): Record<string, string> {
  return {
    'content-type': 'application/json',
    'x-opencode-directory': encodeURIComponent(directory),
    ...(credentials && { authorization: `Basic ${Buffer.from(credentials).toString('base64')}` }),
  };
}
