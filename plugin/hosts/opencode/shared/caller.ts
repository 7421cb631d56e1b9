import { LmasError } from '../../../../runtime/errors.ts';
import type { Target } from '../../../../runtime/ports/wake.ts';
import { HttpUrl, isLoopback } from '../../../../runtime/system/http.ts';

/** An OpenCode session, and the plugin instance that it is open in. */
export type Caller = { session: string; directory: string; home?: string; major?: string };

export const DEFAULT_SERVER = 'http://127.0.0.1:4096';

/** What the plugin adds to the environment of the shell tool, so that `lmas start` finds its way back. */
export function callerVariables(
  { session, directory, home = '', major = '' }: Caller,
  wakeTargets: Map<string, string>,
): Record<string, string> {
  return {
    LMAS_OPENCODE_SESSION_ID: session,
    // OpenCode 2 does not tell a plugin whose shell this is, so `lmas start` has to look its own session up.
    LMAS_OPENCODE_SUBAGENTS: session ? '' : String(new URLSearchParams([...wakeTargets])),
    LMAS_OPENCODE_DIRECTORY: directory,
    LMAS_OPENCODE_HOME: home,
    LMAS_OPENCODE_MAJOR: major,
  };
}

/** `chosen` comes from a model, so it may only be loopback or the user's own URL, and only the latter gets the password. */
export function openCodeTarget(
  { major = '', home, ...caller }: Caller,
  env: NodeJS.ProcessEnv,
  chosen?: string,
): Target {
  const configured = env.LMAS_OPENCODE_SERVER_URL
    ? serverUrl(env.LMAS_OPENCODE_SERVER_URL, 'LMAS_OPENCODE_SERVER_URL')
    : undefined;
  const server = chosen ? serverUrl(chosen, 'server_url') : configured;
  if (server === undefined) return { handoff: { adapter: 'opencode', ...caller, home, address: { major } } };
  if (server !== configured && !isLoopback(server)) {
    throw new LmasError(`server_url ${server} is neither loopback nor LMAS_OPENCODE_SERVER_URL.`, 'Leave it out.');
  }
  return {
    handoff: { adapter: 'opencode', ...caller, address: { major, server } },
    wakeSecret: server === configured ? serverCredentials(env) : undefined,
  };
}

/** The one server that the password in the environment is for. */
export function configuredServer(env: NodeJS.ProcessEnv): string {
  return serverUrl(env.LMAS_OPENCODE_SERVER_URL || DEFAULT_SERVER, 'LMAS_OPENCODE_SERVER_URL');
}

/** `user:password`, if a password is set. */
export function serverCredentials(env: NodeJS.ProcessEnv): string | undefined {
  const password = env.LMAS_OPENCODE_PASSWORD || env.OPENCODE_SERVER_PASSWORD;
  return password
    ? `${env.LMAS_OPENCODE_USERNAME || env.OPENCODE_SERVER_USERNAME || 'opencode'}:${password}`
    : undefined;
}

function serverUrl(text: string, source: string): string {
  const url = HttpUrl.safeParse(text).success ? new URL(text) : undefined;
  if (url && !url.username && !url.password) return (url.origin + url.pathname).replace(/\/+$/, '');
  throw new LmasError(
    `${source} is not a plain http or https URL.`,
    `Write it like ${DEFAULT_SERVER}, and put a password in LMAS_OPENCODE_PASSWORD.`,
  );
}
