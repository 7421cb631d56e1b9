import { closeSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { nanoid } from 'nanoid';
import { userStateDir } from '../../package.ts';
import type { LivenessToken } from '../../ports/jobs.ts';
import { hold, isHeld, makeFifos } from './fifo.ts';

const STALE_MS = 24 * 3_600_000;

/** Alive while its FIFO is held open, which ends with the process however that dies. */
export class FifoToken implements LivenessToken {
  readonly token: string = nanoid(12);
  #fd: number | undefined;

  announce(): string {
    if (this.#fd === undefined) {
      const path = tokenPath(this.token);
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      sweep(dirname(path));
      makeFifos(path);
      this.#fd = hold(path);
    }
    return this.token;
  }

  withdraw(): void {
    if (this.#fd === undefined) return;
    rmSync(tokenPath(this.token), { force: true });
    closeSync(this.#fd);
    this.#fd = undefined;
  }
}

export function isAlive(token: string | undefined): boolean {
  return token !== undefined && isHeld(tokenPath(token));
}

/** Removes what killed processes left. A young FIFO that nobody holds may be about to be opened. */
function sweep(folder: string): void {
  for (const path of readdirSync(folder).map((name) => join(folder, name))) {
    const madeAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
    if (Date.now() - madeAt > STALE_MS && !isHeld(path)) rmSync(path, { force: true });
  }
}

function tokenPath(token: string): string {
  return join(userStateDir(), 'presence', `${encodeURIComponent(token)}.fifo`);
}
