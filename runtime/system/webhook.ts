import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { explain, LmasError } from '../errors.ts';
import { appendNote, readText, writePrivate } from './files.ts';
import { HttpUrl, httpRequest } from './http.ts';

// A webhook's URL is its password. It lives in this one file beside the log, and appears in no record or message.
const URL_FILE = 'notify_url.txt';

export function checkWebhook(url: string): string {
  if (HttpUrl.safeParse(url).success) return url.trim();
  throw new LmasError('The notification URL is not an http or https URL.', 'Correct --notify or LMAS_NOTIFY_URL.');
}

export function saveWebhook(dir: string, url: string): void {
  writePrivate(join(dir, URL_FILE), url, { durable: true });
}

export function savedWebhook(dir: string): string | undefined {
  return readText(join(dir, URL_FILE));
}

export function forgetWebhook(dir: string): void {
  rmSync(join(dir, URL_FILE), { force: true });
}

/** One try, whose result goes to `notify.log` in `dir` and changes nothing else. */
export async function postWebhook(dir: string, url: string, body: string): Promise<void> {
  const headers = { 'content-type': 'text/plain; charset=utf-8' };
  const result = await httpRequest(url, { method: 'POST', headers, body }).then(
    ({ status }) => `${status < 300 ? 'posted' : 'refused'}: HTTP ${status}`,
    (error: unknown) => `failed: ${explain(error)}`,
  );
  appendNote(join(dir, 'notify.log'), result);
}
