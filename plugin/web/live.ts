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
const UPDATE_GAP_MS = 50;
/** Polling finds what no file event reports, such as a dead driver. Only a view that is quick to read gets the fast one. */
const POLL_MS = { fast: 1500, slow: 6000 };
const QUICK_LOOK_MS = 15;

/**
 * Sends each view at once, and again whenever it has changed. An event's name is its view's index in `queries`.
 * One stream carries them all, since a browser opens only six connections to a host.
 */
export function streamViews(context: Context, projects: () => Project[], queries: Query[]): Response {
  return streamSSE(context, async (stream) => {
    const sent: string[] = [];
    let lookMs = 0;

    async function look(): Promise<string[]> {
      lookMs = 0;
      const all = projects();
      const watched: string[] = [];
      for (const [index, query] of queries.entries()) {
        const startedAt = performance.now();
        const { data, paths, json } = await answer(all, query);
        watched.push(...paths);
        // The page keeps its clocks running by itself.
        const withoutTimes = JSON.stringify(data).replace(/"ms":\d+/g, '');
        lookMs += performance.now() - startedAt;
        if (withoutTimes === sent[index]) continue;
        sent[index] = withoutTimes;
        await stream.writeSSE({ event: String(index), data: json() });
        await sleep(UPDATE_GAP_MS);
      }
      return watched;
    }

    const follower = follow(realWorld, look, printError, POLL_MS.slow);
    const fastPoll = setInterval(() => lookMs < QUICK_LOOK_MS && follower.hint(), POLL_MS.fast);
    const heartbeat = setInterval(() => stream.writeSSE({ event: 'heartbeat', data: '' }), HEARTBEAT_MS);
    await new Promise<void>((resolve) => stream.onAbort(resolve));
    for (const timer of [fastPoll, heartbeat]) clearInterval(timer);
    await follower.stop();
  });
}
