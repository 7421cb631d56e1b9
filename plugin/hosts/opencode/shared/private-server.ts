import { createInterface } from 'node:readline';
import { nanoid } from 'nanoid';
import { LmasError } from '../../../../runtime/errors.ts';
import { clip } from '../../../../runtime/text.ts';
import type { OpenCodeProgram } from './find.ts';

export type PrivateServer = {
  url: string;
  /** For basic authentication, with the user `opencode`. */
  password: string;
  /** Returns once the server has exited. */
  stop(): Promise<void>;
};

type PrivateServerOptions = {
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Keeps Ctrl-C from reaching the server, which then no longer ends with this process. */
  detached?: boolean;
};

const START_LIMIT_MS = 120_000;

/** An `opencode serve` on a free loopback port, behind a password that only the caller knows. */
export async function startPrivateServer(
  program: OpenCodeProgram,
  { cwd, env, detached }: PrivateServerOptions,
): Promise<PrivateServer> {
  const { execa } = await import('execa');
  const password = nanoid();
  const server = execa(program.path, ['serve', '--hostname', '127.0.0.1', '--port', '0'], {
    cwd,
    env: {
      ...env,
      PWD: cwd,
      OPENCODE_SERVER_USERNAME: 'opencode',
      OPENCODE_SERVER_PASSWORD: password,
      OPENCODE_PASSWORD: password,
    },
    extendEnv: false,
    detached,
    stdin: 'ignore',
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
      const address = /listening on (http:\/\/127\.0\.0\.1:\d+)/.exec(line)?.[1];
      if (address) resolve(address);
      lastLine = line.trim() || lastLine;
    });
    void server.then(() => resolve(undefined));
  });
  clearTimeout(limit);
  if (url) return { url, password, stop };
  throw new LmasError(`\`opencode serve\` did not start: ${clip(lastLine, 300)}.`, 'Run it yourself to see why.');
}
