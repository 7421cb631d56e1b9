import { existsSync } from 'node:fs';
import type { FSWatcher } from 'chokidar';

/** Bun drops the last of several quick file events, so each burst gets one more look after this long. */
const ECHO_MS = 60;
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
  look: () => string[] | Promise<string[]>,
  onError: (error: unknown) => void,
  pollMs: number = POLL_MS,
): Follower {
  const watchers = new Map<string, FSWatcher>();
  const poll = setInterval(hint, pollMs);
  let echo: NodeJS.Timeout | undefined;
  let looking: Promise<void> = Promise.resolve();
  let isQueued = false;
  let isStopped = false;

  function hint(): void {
    if (isQueued) return;
    isQueued = true;
    looking = looking.then(lookOnce).catch(onError);
  }

  async function lookOnce(): Promise<void> {
    isQueued = false;
    if (isStopped) return;
    const paths = await look();
    // chokidar stays deaf to a path that was deleted and made again, so a missing one loses its watcher.
    await watchOnly(isStopped ? [] : paths.filter((path) => existsSync(path)));
  }

  async function watchOnly(paths: string[]): Promise<void> {
    const wanted = new Set(paths);
    for (const [path, watcher] of watchers) {
      if (wanted.delete(path)) continue;
      watchers.delete(path);
      await watcher.close();
    }
    for (const path of wanted) {
      const { watch } = await import('chokidar');
      const watcher = watch(path, { depth: 0, ignoreInitial: true });
      // A watch that fails, as at the inotify limit, leaves the poll.
      watchers.set(path, watcher.on('ready', hint).on('all', onChange).on('error', hint));
    }
  }

  function onChange(): void {
    hint();
    clearTimeout(echo);
    echo = setTimeout(hint, ECHO_MS);
  }

  async function stop(): Promise<void> {
    isStopped = true;
    clearInterval(poll);
    await looking;
    await watchOnly([]);
    clearTimeout(echo);
  }

  hint();
  return { hint, stop };
}

/** Follows `paths` until `look` returns something. */
export async function followUntil<T>(
  paths: string[],
  look: () => T | undefined | Promise<T | undefined>,
  pollMs?: number,
): Promise<T> {
  let follower: Follower | undefined;
  try {
    return await new Promise<T>((resolve, reject) => {
      const lookForResult = async (): Promise<string[]> => {
        const result = await look();
        if (result === undefined) return paths;
        resolve(result);
        return [];
      };
      follower = follow(lookForResult, reject, pollMs);
    });
  } finally {
    await follower?.stop();
  }
}
