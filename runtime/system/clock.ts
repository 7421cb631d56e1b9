import { randomBytes, randomInt } from 'node:crypto';
import { logId, SERIALS } from '../log/ids.ts';
import type { Clock } from '../ports/world.ts';

/** It counts up, so that the logs that this process starts within one second keep their order. */
let serial = randomInt(SERIALS / 2);

export const realClock: Clock = {
  now: () => Date.now(),
  sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
  after(ms, callback): () => void {
    const timer = setTimeout(callback, ms);
    return (): void => clearTimeout(timer);
  },
  newId: () => randomBytes(9).toString('base64url'),
  newLogId: (prefix) => logId(prefix, Date.now(), process.pid, serial++),
};
