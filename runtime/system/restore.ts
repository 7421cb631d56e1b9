import { createReadStream, createWriteStream, existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { LOG_FILE } from '../log/event-log.ts';
import { runPaths } from '../runs/paths.ts';
import { runStore, runStoreAt } from '../runs/store.ts';
import { writePrivate } from './files.ts';
import { makeFifos } from './process/fifo.ts';
import { findProject } from './project.ts';
import { createStateFolder } from './state-folder.ts';
import { realWorld } from './world.ts';

/** The descriptors on which shim.sh keeps the run's files open. */
const HELD = { log: 5, stdout: 6, stderr: 7 };

/**
 * A job that deletes the state folder, as `git clean -ffdx` does, would leave its session asleep for ever. This puts
 * back the run in `dir`, whose job has just ended with the status line `exit`. False if the whole project is gone.
 */
export async function restoreRun(dir: string, exit: string): Promise<boolean> {
  const store = runStoreAt(realWorld, dirname(dir));
  if (!existsSync(dirname(dirname(store.dir)))) return false;
  const paths = runPaths(dir);
  createStateFolder(basename(dirname(store.dir)) === '.lmas' ? dirname(store.dir) : store.dir);
  rmSync(dirname(paths.jobStatus), { recursive: true, force: true });
  mkdirSync(dirname(paths.jobStatus), { recursive: true, mode: 0o700 });
  makeFifos(paths.watcherFifo);
  // The shim has become this process.
  writePrivate(paths.jobStatus, `pid ${process.pid}\n${exit}\n`);
  for (const stream of ['stdout', 'stderr'] as const) {
    const copy = createWriteStream(paths[stream], { flags: 'wx', mode: 0o600 });
    // Output that is still there, or that does not fit, must not cost the wake.
    await pipeline(createReadStream('', { fd: HELD[stream] }), copy).catch(() => {});
  }
  // Last, so that nobody settles the run before its exit can be seen.
  writePrivate(join(dir, LOG_FILE), readFileSync(HELD.log, 'utf8'), { durable: true });

  const id = basename(dir);
  store.point(id, dir);
  const { handoff } = store.open(id).state.created;
  if (handoff && existsSync(handoff.directory)) runStore(findProject(handoff.directory)).point(id, dir);
  return true;
}
