import * as z from 'zod';
import type { Client } from '../shared/client.ts';
import { Connection, type ServerSource } from '../shared/connection.ts';
import type { Api } from '../shared/server-api.ts';
import { Client2 } from './client.ts';
import { callsOverHttp } from './http-calls.ts';
import { listOf } from './records.ts';
import { shareEnvironment } from './service.ts';

export function connect2(source: ServerSource, directory: string): { client: Client; connection: Connection } {
  const connection = new Connection(source, { events: '/api/event', commands: listCommands }, directory);
  const api = connection.apiIn(directory);
  const client = new Client2(callsOverHttp(api), (session) => shareEnvironment(api, session, process.env));
  connection.onEvent = (event): void => (event === undefined ? client.activity.changed() : client.handleEvent(event));
  return { client, connection };
}

/** Until a folder's plugins are active the host lists none, not even its own. */
export async function listCommands(api: Api): Promise<unknown> {
  const list = async (path: string): Promise<unknown[]> => listOf(z.unknown(), await api('GET', path));
  return (await list('/api/plugin')).length > 0 ? list('/api/command') : undefined;
}

export async function pluginEntries2(api: Api): Promise<unknown[]> {
  const Document = z.object({ info: z.object({ plugins: z.array(z.unknown()).optional() }).optional() });
  return z
    .array(Document)
    .parse(await api('GET', '/api/config'))
    .flatMap(({ info }) => info?.plugins ?? []);
}
