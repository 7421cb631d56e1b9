import { closeSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { nanoid } from 'nanoid';
import { userStateDir } from '../../package.ts';
import { hold, isHeld, makeFifos } from './fifo.ts';

const STALE_MS = 24 * 3_600_000;

/** What a claim in a log names: a token that is present for as long as its process, or plugin instance, lives. */
export class LivenessToken {
  readonly token: string = nanoid(12);
  #fd: number | undefined;

  /** Makes the token present, and returns it. Call it before the token is written anywhere. */
  announce(): string {
    if (this.#fd === undefined) {
      const path = presencePath(this.token);
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      sweep(dirname(path));
      makeFifos(path);
      this.#fd = hold(path);
    }
    return this.token;
  }

  withdraw(): void {
    if (this.#fd === undefined) return;
    rmSync(presencePath(this.token), { force: true });
    closeSync(this.#fd);
    this.#fd = undefined;
  }
}

export function isAlive(token: string | undefined): boolean {
  return token !== undefined && isHeld(presencePath(token));
}

/** Removes what killed processes left. A young FIFO that nobody holds may be about to be opened. */
function sweep(folder: string): void {
  for (const path of readdirSync(folder).map((name) => join(folder, name))) {
    const madeAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
    if (Date.now() - madeAt > STALE_MS && !isHeld(path)) rmSync(path, { force: true });
  }
}

function presencePath(token: string): string {
  return join(userStateDir(), 'presence', `${encodeURIComponent(token)}.fifo`);
}
