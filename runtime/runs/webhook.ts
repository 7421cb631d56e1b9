import { join } from 'node:path';
import * as z from 'zod';
import { explain, LmasError } from '../errors.ts';
import { appendNote, readText } from '../log/files.ts';
import type { World } from '../ports/world.ts';

// A webhook's URL is its password. It lives in this one file beside the log, and appears in no record or message.
const URL_FILE = 'notify_url.txt';

/** The folder of a run's or a loop's log. */
type LogFolder = { world: World; dir: string };

export function checkWebhook(url: string): string {
  if (z.url({ protocol: /^https?$/ }).safeParse(url).success) return url.trim();
  throw new LmasError('The notification URL is not an http or https URL.', 'Correct --notify or LMAS_NOTIFY_URL.');
}

export function saveWebhook({ world, dir }: LogFolder, url: string): void {
  world.store.write(join(dir, URL_FILE), url, { durable: true });
}

export function savedWebhook({ world, dir }: LogFolder): string | undefined {
  return readText(world, join(dir, URL_FILE));
}

export function forgetWebhook({ world, dir }: LogFolder): void {
  world.store.remove(join(dir, URL_FILE));
}

/** One try, whose result goes to `notify.log` in the folder and changes nothing else. */
export async function postWebhook({ world, dir }: LogFolder, url: string, body: string): Promise<void> {
  const result = await world.post(url, body).then(
    (status) => `${status < 300 ? 'posted' : 'refused'}: HTTP ${status}`,
    (error: unknown) => `failed: ${explain(error)}`,
  );
  appendNote(world, join(dir, 'notify.log'), result);
}
