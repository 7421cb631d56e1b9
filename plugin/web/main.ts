import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { setFlagsFromString } from 'node:v8';
import { serve } from '@hono/node-server';
import { errorCode, LmasError } from '../../runtime/errors.ts';
import { writeAs } from '../../runtime/log/records.ts';
import { findProjectAround } from '../../runtime/system/project.ts';
import { userProjects } from '../commands/projects.ts';
import { requireUser } from '../commands/user-only.ts';
import { Access } from './access.ts';
import { createApp } from './app.ts';

export type UiOptions = { port?: number; open: boolean; json?: boolean };

const LOOPBACK = '127.0.0.1';

/** Returns once the server listens. It then keeps the process alive. */
export async function serveUi(options: UiOptions): Promise<void> {
  writeAs('ui');
  // By default V8 lets the garbage of one large replay double the size of a process that may stay open for days.
  setFlagsFromString('--heap-growing-percent=20 --semi-space-growth-factor=1');
  const current = findProjectAround('.');
  requireUser(current);
  const access = new Access();
  const app = createApp(() => userProjects(current), access);
  const server = serve({ fetch: app.fetch, hostname: LOOPBACK, port: options.port ?? 0 });
  await once(server, 'listening').catch((error: unknown) => {
    const why = errorCode(error) === 'EADDRINUSE' ? 'it is in use' : errorCode(error);
    throw new LmasError(`Cannot listen on port ${options.port}: ${why}.`, 'Choose another, or leave --port out.');
  });

  const origin = `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`;
  const url = origin + access.home;
  console.log(options.json ? JSON.stringify({ url }) : url);
  console.error('Whoever has this address can read and steer your work. Press Ctrl-C to stop.');
  if (options.open) openBrowser(origin, access);
}

/** Other users can see a command's arguments, so the browser is given an address that works once, with no token in it. */
function openBrowser(origin: string, access: Access): void {
  const opener = process.platform === 'darwin' ? 'open' : 'xdg-open';
  const failed = (): void => {
    access.revokeTicket();
    console.error('No browser could be opened. Open the address yourself.');
  };
  // Detached, or Ctrl-C would also close a browser that it has started.
  spawn(opener, [origin + access.issueTicket()], { stdio: 'ignore', detached: true })
    .on('error', failed)
    .on('exit', (code) => code === 0 || failed());
}
