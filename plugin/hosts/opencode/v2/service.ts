import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { LmasError } from '../../../../runtime/errors.ts';
import { parseJson } from '../../../../runtime/json.ts';
import { readText } from '../../../../runtime/system/files.ts';
import { exec } from '../../../../runtime/system/process/exec.ts';
import { listProcesses } from '../../../../runtime/system/process/table.ts';
import { clip } from '../../../../runtime/text.ts';
import type { ServerSource } from '../shared/connection.ts';
import type { OpenCodeProgram } from '../shared/find.ts';
import { type Api, ifFound, type Server, serverApi } from '../shared/server-api.ts';

const START_LIMIT_MS = 120_000;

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

/** The service is started if need be and left running, as OpenCode itself does. */
export function serviceSource(program: OpenCodeProgram): ServerSource {
  async function start(): Promise<Server> {
    const { failure = 'it is not running' } = await exec(program.path, ['service', 'start'], {
      timeoutMs: START_LIMIT_MS,
    });
    const service = runningService();
    if (service) return service;
    throw new LmasError(
      `OpenCode's service did not start: ${clip(failure, 300)}.`,
      'Run `opencode service start` to see why.',
    );
  }
  return { reach: async () => runningService() ?? start(), release: async (): Promise<void> => {} };
}

/** The service has an environment of its own. A session's shell gets the user's only if it is told. */
export async function shareEnvironment(api: Api, session: string, variables: NodeJS.ProcessEnv): Promise<void> {
  await api('PUT', `/api/session/${encodeURIComponent(session)}/environment`, { variables });
}

/** A session of the service goes on working when the process that prompted it has died. */
export async function interruptInService(session: string): Promise<void> {
  const service = runningService();
  const path = `/api/session/${encodeURIComponent(session)}/interrupt`;
  if (service) await ifFound(serverApi(service, '/')('POST', path));
}
