import type { Clock, World } from '../ports/world.ts';

/** File events do not report a dead process, a deadline or a new folder, and do not cross a network file system. */
const POLL_MS = 2000;

export type Follower = {
  /** Asks for a look now. */
  hint(): void;
  /** Resolves when the last look has ended. */
  stop(): Promise<void>;
};

/**
 * Calls `look` at once, whenever a path that it last returned may have changed, and every `pollMs`.
 * Looks never overlap, and a change during one causes another.
 */
export function follow(
  { clock, store }: World,
  look: () => string[] | Promise<string[]>,
  onError: (error: unknown) => void,
  pollMs: number = POLL_MS,
): Follower {
  const watchers = new Map<string, () => Promise<void>>();
  let cancelPoll = clock.after(pollMs, poll);
  let looking: Promise<void> = Promise.resolve();
  let isQueued = false;
  let isStopped = false;

  function poll(): void {
    cancelPoll = clock.after(pollMs, poll);
    hint();
  }

  function hint(): void {
    if (isQueued) return;
    isQueued = true;
    looking = looking.then(lookOnce).catch(onError);
  }

  async function lookOnce(): Promise<void> {
    isQueued = false;
    if (isStopped) return;
    const paths = await look();
    // A watcher reports nothing of a path that was deleted and made again, so a missing path loses its watcher.
    await watchOnly(isStopped ? [] : paths.filter((path) => store.exists(path)));
  }

  async function watchOnly(paths: string[]): Promise<void> {
    const wanted = new Set(paths);
    for (const [path, close] of watchers) {
      if (wanted.delete(path)) continue;
      watchers.delete(path);
      await close();
    }
    for (const path of wanted) watchers.set(path, await store.watch(path, hint));
  }

  async function stop(): Promise<void> {
    isStopped = true;
    cancelPoll();
    await looking;
    await watchOnly([]);
  }

  hint();
  return { hint, stop };
}

type FollowOptions = {
  pollMs?: number;
  /** Adds a source of hints, and returns the function that removes it. */
  subscribe?: (hint: () => void) => () => void;
  /** Its abort causes one more look. */
  signal?: AbortSignal;
};

/** Follows `paths` until `look` returns something. */
export async function followUntil<T>(
  world: World,
  paths: string[],
  look: () => T | undefined | Promise<T | undefined>,
  { pollMs, subscribe, signal }: FollowOptions = {},
): Promise<T> {
  let follower: Follower | undefined;
  const hint = (): void => follower?.hint();
  const unsubscribe = subscribe?.(hint);
  signal?.addEventListener('abort', hint);
  try {
    return await new Promise<T>((resolve, reject) => {
      const lookForResult = async (): Promise<string[]> => {
        const result = await look();
        if (result === undefined) return paths;
        resolve(result);
        return [];
      };
      follower = follow(world, lookForResult, reject, pollMs);
    });
  } finally {
    unsubscribe?.();
    signal?.removeEventListener('abort', hint);
    await follower?.stop();
  }
}

/** Polls until `look` returns something, for a change that no file event reports. Undefined once `limitMs` has passed. */
export async function waitUntil<T>(
  clock: Clock,
  look: () => T | false | undefined | Promise<T | false | undefined>,
  { pollMs, limitMs }: { pollMs: number; limitMs: number },
): Promise<T | undefined> {
  for (const deadline = clock.now() + limitMs; ; await clock.sleep(pollMs)) {
    const result = await look();
    if (result) return result;
    if (clock.now() >= deadline) return undefined;
  }
}
