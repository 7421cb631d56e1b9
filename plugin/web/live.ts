import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from 'hono';
import { streamSSE } from 'hono/streaming';
import { printError } from '../../runtime/errors.ts';
import { follow } from '../../runtime/log/follow.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { realWorld } from '../../runtime/system/world.ts';
import { answer, type Query } from './answer.ts';

/** The page takes a longer silence for a lost connection. */
const HEARTBEAT_MS = 5000;
/** The least time between two updates, so that a job that writes without pause keeps neither side busy. */
const REST_MS = 50;

/**
 * Sends each view at once, and again whenever it has changed. An event's name is its view's index in `queries`.
 * One stream carries them all, since a browser opens only six connections to a host.
 */
export function streamViews(context: Context, projects: () => Project[], queries: Query[]): Response {
  return streamSSE(context, async (stream) => {
    const sent: string[] = [];

    async function look(): Promise<string[]> {
      const all = projects();
      const watched: string[] = [];
      for (const [index, query] of queries.entries()) {
        const { data, paths, json } = await answer(all, query);
        watched.push(...paths);
        // The page keeps its clocks running by itself.
        const gist = JSON.stringify(data).replace(/"ms":\d+/g, '');
        if (gist === sent[index]) continue;
        sent[index] = gist;
        await stream.writeSSE({ event: String(index), data: json() });
        await sleep(REST_MS);
      }
      return watched;
    }

    const follower = follow(realWorld, look, printError);
    const heartbeat = setInterval(() => stream.writeSSE({ event: 'heartbeat', data: '' }), HEARTBEAT_MS);
    await new Promise<void>((resolve) => stream.onAbort(resolve));
    clearInterval(heartbeat);
    await follower.stop();
  });
}
