import type { World } from '../ports/world.ts';
import { realClock } from './clock.ts';
import { realJobs } from './jobs.ts';
import { diskStore } from './store.ts';

export const realWorld: World = {
  clock: realClock,
  store: diskStore,
  jobs: realJobs,
  env: process.env,
  async post(url, body): Promise<number> {
    const { httpRequest } = await import('./http.ts');
    const headers = { 'content-type': 'text/plain; charset=utf-8' };
    return (await httpRequest(url, { method: 'POST', headers, body })).status;
  },
};
