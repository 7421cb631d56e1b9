import { randomBytes, randomInt } from 'node:crypto';
import { logId } from '../log/ids.ts';
import type { World } from '../ports/world.ts';
import { realJobs } from './jobs.ts';
import { diskStore } from './store.ts';

export const realWorld: World = {
  clock: {
    now: () => Date.now(),
    sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
    after(ms, callback): () => void {
      const timer = setTimeout(callback, ms);
      return (): void => clearTimeout(timer);
    },
    newId: () => randomBytes(9).toString('base64url'),
    newLogId: (prefix) => logId(prefix, Date.now(), process.pid, randomInt(32768)),
  },
  store: diskStore,
  jobs: realJobs,
  env: process.env,
  async post(url, body): Promise<number> {
    const { httpRequest } = await import('./http.ts');
    const headers = { 'content-type': 'text/plain; charset=utf-8' };
    return (await httpRequest(url, { method: 'POST', headers, body })).status;
  },
};
