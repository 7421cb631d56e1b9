import { closeSync, linkSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { nanoid } from 'nanoid';
import { errorCode } from '../../errors.ts';
import { listFolder } from '../../log/store.ts';
import { hold, isHeld, makeFifos } from '../process/fifo.ts';
import { startSelf } from '../process/self.ts';
import { diskStore } from '../store.ts';
import { queuePaths } from './paths.ts';

/** The descriptor at which the watcher inherits its FIFO. */
const INHERITED_FIFO = 3;

/**
 * Starts the store's one watcher unless it lives. The watcher is whoever holds the FIFO with the highest number.
 * A dead one is succeeded by linking a FIFO to the next number, which only one contender can do.
 */
export function electWatcher(storeDir: string): void {
  const { dir, log, onDuty } = queuePaths(storeDir);
  const term = latestTerm(dir);
  if (isHeld(`${dir}/${term}`)) return;
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const candidate = `${dir}/.${nanoid()}`;
  makeFifos(candidate);
  const held = hold(candidate);
  try {
    linkSync(candidate, `${dir}/${term + 1}`);
    // A slow contender can take a number that a later winner has cleared away.
    if (latestTerm(dir) !== term + 1) return;
    rmSync(`${dir}/${term}`, { force: true });
    writeFileSync(onDuty, '', { flag: 'a', mode: 0o600 });
    startSelf(['watch', '--slurm', storeDir], log, held);
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  } finally {
    closeSync(held);
    rmSync(candidate);
  }
}

/** Called by the watcher. A job submitted just before may have counted on it, so it must look once more. */
export function resign(storeDir: string): void {
  rmSync(queuePaths(storeDir).onDuty, { force: true });
  closeSync(INHERITED_FIFO);
}

function latestTerm(dir: string): number {
  return Math.max(0, ...listFolder({ store: diskStore }, dir).map(Number).filter(Number.isInteger));
}
