import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { nanoid } from 'nanoid';
import { logId } from '../log/ids.ts';
import type { World } from '../ports/world.ts';
import { findOnPath } from './process/exec.ts';
import { FifoToken, isAlive } from './process/liveness.ts';
import { diskStore } from './store.ts';

export const realWorld: World = {
  clock: {
    now: () => Date.now(),
    sleep,
    after(ms, callback): () => void {
      const timer = setTimeout(callback, ms);
      return (): void => clearTimeout(timer);
    },
    newId: () => nanoid(12),
    newLogId: (prefix) => logId(prefix, Date.now(), process.pid, randomInt(32768)),
  },
  store: diskStore,
  jobs: { newToken: () => new FifoToken(), isAlive, findProgram: findOnPath },
};
