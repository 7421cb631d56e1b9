import { createInterface } from 'node:readline';
import { nanoid } from 'nanoid';
import { LmasError } from '../../../../runtime/errors.ts';
import { clip } from '../../../../runtime/text.ts';
import type { ServerSource } from './connection.ts';
import type { OpenCodeProgram } from './find.ts';
import type { Server } from './server-api.ts';

export type PrivateServer = Server & {
  /** Resolves when the server has exited. */
  exited: Promise<unknown>;
  stop(): Promise<void>;
};

type SpawnOptions = { cwd: string; env: NodeJS.ProcessEnv };

const START_LIMIT_MS = 120_000;
/** Ends the server when its standard input closes, which it does however this process dies. */
const END_WITH_STDIN = 'exec 3<&0; (read -r _ <&3; kill $$) >/dev/null 2>&1 & exec "$@"';

/** Set for a private server alone. The plugin keeps them from the shells that it starts. */
export const PRIVATE_VARIABLES = {
  LMAS_PRIVATE_SERVER: '1',
  // It takes over no wake or loop.
  LMAS_PASSIVE: '1',
  // OpenCode 1 installs a package before it loads any plugin. With no route to npm, the retries would take 70 seconds.
  npm_config_fetch_retries: '0',
};

export function serveArguments({ major }: OpenCodeProgram): string[] {
  // With --stdio, OpenCode 2 resumes no session that an earlier server left in mid-turn.
  return ['serve', ...(major === 2 ? ['--stdio'] : []), '--hostname', '127.0.0.1', '--port', '0'];
}

/** An `opencode serve` on a free loopback port, behind a password that only the caller knows. */
export async function startPrivateServer(program: OpenCodeProgram, { cwd, env }: SpawnOptions): Promise<PrivateServer> {
  const { execa } = await import('execa');
  const password = nanoid();
  const login = {
    OPENCODE_SERVER_USERNAME: 'opencode',
    OPENCODE_SERVER_PASSWORD: password,
    OPENCODE_PASSWORD: password,
  };
  const server = execa('/bin/sh', ['-c', END_WITH_STDIN, 'sh', program.path, ...serveArguments(program)], {
    cwd,
    env: { ...env, ...PRIVATE_VARIABLES, ...login, PWD: cwd },
    extendEnv: false,
    // Otherwise Ctrl-C would kill it in mid-turn, before the turn is stopped.
    detached: true,
    all: true,
    buffer: false,
    reject: false,
  });
  const stop = async (): Promise<void> => {
    server.kill();
    await server;
  };

  const limit = setTimeout(stop, START_LIMIT_MS);
  let lastLine = 'it printed nothing';
  const url = await new Promise<string | undefined>((resolve) => {
    // The reader stays for good, or a full pipe would block the server.
    createInterface({ input: server.all }).on('line', (line) => {
      const address = /(?:listening on |"url":")(http:\/\/127\.0\.0\.1:\d+)/.exec(line)?.[1];
      if (address) resolve(address);
      lastLine = line.trim() || lastLine;
    });
    void server.then(() => resolve(undefined));
  });
  clearTimeout(limit);
  if (url) return { url, credentials: `opencode:${password}`, exited: server, stop };
  throw new LmasError(`\`opencode serve\` did not start: ${clip(lastLine, 300)}.`, 'Run it yourself to see why.');
}

/** A private server that is started when it is first reached, and again after it has exited. */
export function privateSource(program: OpenCodeProgram, options: SpawnOptions): ServerSource {
  let server: PrivateServer | undefined;
  return {
    async reach(): Promise<Server> {
      if (server) return server;
      server = await startPrivateServer(program, options);
      void server.exited.then(() => {
        server = undefined;
      });
      return server;
    },
    release: async () => server?.stop(),
  };
}
