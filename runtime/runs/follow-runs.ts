import { existsSync } from 'node:fs';
import type { Courier } from '../host.ts';
import { type Follower, follow } from '../log/follow.ts';
import { pathsToFollow, settleRun } from './settle.ts';
import type { RunShelf } from './shelf.ts';

/** Settles every unfinished run on the shelf as things happen to it, and delivers the wakes that are the courier's. */
export function followRuns(shelf: RunShelf, courier: Courier, onError: (error: unknown) => void): Follower {
  // One follower for each run, so that a host that is slow to answer holds up no other wake.
  const runs = new Map<string, Follower>();

  function followRun(id: string): Follower {
    const log = shelf.open(id);
    return follow(async () => {
      await settleRun(log, { courier });
      if (log.inert) return [];
      if (log.isReadable && log.chart.isFinished(log.state)) shelf.markFinished(id);
      return pathsToFollow(log);
    }, onError);
  }

  const index = follow(async () => {
    shelf.ensureIndex();
    const unfinished = new Set(shelf.unfinishedIds());
    for (const [id, follower] of runs) {
      if (unfinished.has(id)) continue;
      runs.delete(id);
      void follower.stop();
    }
    // A run is in the index a moment before its folder can be reached.
    for (const id of unfinished) if (!runs.has(id) && existsSync(`${shelf.dir}/${id}`)) runs.set(id, followRun(id));
    return [shelf.indexDir];
  }, onError);

  return {
    hint(): void {
      for (const follower of [index, ...runs.values()]) follower.hint();
    },
    async stop(): Promise<void> {
      await index.stop();
      await Promise.all([...runs.values()].map((follower) => follower.stop()));
    },
  };
}
