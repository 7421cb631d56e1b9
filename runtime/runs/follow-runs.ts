import { type Follower, follow } from '../log/follow.ts';
import type { WakeSender } from '../ports/wake.ts';
import { pathsToFollow, settleRun } from './settle.ts';
import type { RunStore } from './store.ts';

/** Settles every unfinished run in the store as things happen to it, and delivers the wakes that are the sender's. */
export function followRuns(store: RunStore, sender: WakeSender, onError: (error: unknown) => void): Follower {
  // One follower for each run, so that a host that is slow to answer holds up no other wake.
  const runs = new Map<string, Follower>();

  function followRun(id: string): Follower {
    const log = store.open(id);
    return follow(
      store.world,
      async () => {
        await settleRun(log, { sender });
        if (log.readOnly) return [];
        if (log.isFinished) store.markFinished(id);
        return pathsToFollow(log);
      },
      onError,
    );
  }

  const index = follow(
    store.world,
    async () => {
      store.ensureIndex();
      const unfinished = new Set(store.unfinishedIds());
      for (const [id, follower] of runs) {
        if (unfinished.has(id)) continue;
        runs.delete(id);
        void follower.stop();
      }
      // A run is in the index a moment before its folder can be reached.
      for (const id of unfinished)
        if (!runs.has(id) && store.world.store.exists(`${store.dir}/${id}`)) runs.set(id, followRun(id));
      return [store.indexDir];
    },
    onError,
  );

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
