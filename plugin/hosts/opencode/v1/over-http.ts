import * as z from 'zod';
import type { Client } from '../shared/client.ts';
import { Connection, type ServerSource } from '../shared/connection.ts';
import type { Api } from '../shared/server-api.ts';
import { Client1 } from './client.ts';

const Envelope = z.object({ payload: z.unknown() });

export function connect1(source: ServerSource, directory: string): { client: Client; connection: Connection } {
  const routes = { events: '/global/event', commands: (api: Api): Promise<unknown> => api('GET', '/command') };
  const connection = new Connection(source, routes, directory);
  const client = new Client1(directory, (folder) => connection.apiIn(folder));
  connection.onEvent = (event): void => {
    if (event === undefined) client.activity.changed();
    else client.handleEvent(Envelope.safeParse(event).data?.payload);
  };
  return { client, connection };
}

export async function pluginEntries1(api: Api): Promise<unknown[]> {
  return z.object({ plugin: z.array(z.unknown()).default([]) }).parse(await api('GET', '/config')).plugin;
}
