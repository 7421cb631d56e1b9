import { spawnSync } from 'node:child_process';
import { closeSync, constants, openSync, readSync } from 'node:fs';
import { dirname } from 'node:path';
import { errorCode, ifPresent, LmasError } from '../../errors.ts';

// A process shows that it is alive by holding a FIFO open. Unlike a pid, that cannot be fooled by a zombie,
// a reused number, a reboot or a PID namespace.

export function makeFifos(...paths: [string, ...string[]]): void {
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH}` };
  const { status, stderr, error } = spawnSync('mkfifo', ['-m', '600', ...paths], { encoding: 'utf8', env });
  if (status === 0) return;
  throw new LmasError(
    `Cannot create a FIFO in ${dirname(paths[0])}: ${error?.message ?? stderr.trim()}.`,
    'Free some space there, or set LMAS_STATE_DIR to a folder on a file system that has FIFOs.',
  );
}

/** Holds the FIFO until the returned descriptor and its copies are closed. */
export function hold(path: string): number {
  return openSync(path, constants.O_RDWR);
}

export function isHeld(path: string): boolean {
  const fd = ifPresent(() => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK));
  if (fd === undefined) return false;
  try {
    return readSync(fd, Buffer.alloc(1)) > 0;
  } catch (error) {
    if (errorCode(error) === 'EAGAIN') return true;
    throw error;
  } finally {
    closeSync(fd);
  }
}
