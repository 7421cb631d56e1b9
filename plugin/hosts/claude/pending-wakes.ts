import { mkdirSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { errorCode, ifPresent } from '../../../runtime/errors.ts';
import { listFolder } from '../../../runtime/log/store.ts';
import { userStateDir } from '../../../runtime/package.ts';
import { realWorld } from '../../../runtime/system/world.ts';

// Where a watcher tells the user's Claude Code sessions that a wake is due: a link to the run, and a file that every
// session watches. Both are only hints. The run's log says whose wake it is, and whether it is still owed.

/** The file whose change runs the hook in every open session. Claude Code can watch it only if its folder exists. */
export function signalFile(): string {
  mkdirSync(dueDir(), { recursive: true, mode: 0o700 });
  return join(userStateDir(), 'claude', 'bell');
}

export function announce(runDir: string): void {
  const signal = signalFile();
  try {
    symlinkSync(runDir, join(dueDir(), basename(runDir)));
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  }
  writeFileSync(signal, `${Date.now()}\n`);
}

export function announcedRuns(): string[] {
  return listFolder(realWorld, dueDir()).flatMap((name) => ifPresent(() => readlinkSync(join(dueDir(), name))) ?? []);
}

export function takeDown(runDir: string): void {
  rmSync(join(dueDir(), basename(runDir)), { force: true });
}

function dueDir(): string {
  return join(userStateDir(), 'claude', 'due');
}
