import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { parseJson } from '../../../../runtime/json.ts';
import { readText } from '../../../../runtime/system/files.ts';
import { type HttpRequest, httpRequest } from '../../../../runtime/system/http.ts';
import { listProcesses } from '../../../../runtime/system/process/table.ts';

/** Calls an OpenCode server about one project, and returns the parsed answer. Throws `ApiError` unless it is 2xx. */
export type Api = (method: HttpRequest['method'], path: string, body?: object) => Promise<unknown>;

/** `credentials` is `user:password`. */
export type Server = { url: string; credentials?: string };

const MOST_TRIES = 6;

export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, path: string) {
    const hint = status === 401 ? ': the password is missing or wrong' : '';
    super(`OpenCode answered ${path.replace(/\?.*/, '')} with HTTP ${status}${hint}`);
    this.status = status;
  }
}

export function serverApi({ url, credentials }: Server, directory: string): Api {
  const headers = {
    'content-type': 'application/json',
    'x-opencode-directory': encodeURIComponent(directory),
    ...(credentials && { authorization: `Basic ${Buffer.from(credentials).toString('base64')}` }),
  };
  return async (method, path, body) => {
    const request = { method, headers, body: body && JSON.stringify(body) };
    for (let tries = 1; ; tries += 1) {
      const response = await httpRequest(url + path, request);
      if (response.status < 300) return parseJson(z.unknown(), response.body);
      if (!isWorthRepeating(response.body, tries)) throw new ApiError(response.status, path);
    }
  };
}

/** On a busy machine OpenCode 2 gives up on a project's plugins after 5 seconds, before it has done anything. */
export function isWorthRepeating(refusal: string, tries: number): boolean {
  return refusal.includes('did not finish activating') && tries < MOST_TRIES;
}

/** Undefined in place of a 404. */
export function ifFound<T>(asking: Promise<T>): Promise<T | undefined> {
  return asking.catch((error: unknown) => {
    if (error instanceof ApiError && error.status === 404) return undefined;
    throw error;
  });
}

const Service = z.object({ url: z.url(), pid: z.int(), password: z.string() });

/** OpenCode 2's background service, if it is running. Never starts it. */
export function runningService(): Server | undefined {
  const stateHome = process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state');
  const service = parseJson(Service, readText(join(stateHome, 'opencode', 'service.json')));
  // A killed service leaves the file, and by now its port may be someone else's.
  const isAlive = listProcesses().some((entry) => entry.pid === service?.pid && entry.command().includes(' --service'));
  return service && isAlive
    ? { url: service.url.replace(/\/$/, ''), credentials: `opencode:${service.password}` }
    : undefined;
}
