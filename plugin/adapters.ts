import type { Handoff } from '../machines/handoff/events.ts';
import { LmasError } from '../runtime/errors.ts';
import type { Waker } from '../runtime/host.ts';
import { openCodeAdapter } from './opencode/adapter.ts';

export type Target = { handoff: Handoff; wakeSecret?: string };

/** How `lmas start` hands off to one kind of host, and how the watcher wakes it. */
export type Adapter = {
  /** Whether the environment shows that this host's shell tool ran us. */
  isCaller(env: NodeJS.ProcessEnv): boolean;
  /** The session to wake. Throws if there is none, or if a job cannot be started from here. */
  target(env: NodeJS.ProcessEnv, cwd: string): Target;
  /** Loaded on demand, since only the watcher needs it. */
  waker(): Promise<Waker>;
};

const ADAPTERS: Record<string, Adapter> = { opencode: openCodeAdapter };

export const ADAPTER_NAMES: string[] = ['noop', ...Object.keys(ADAPTERS)];

/** The session that a command typed in `cwd` hands off to, if any. `name` overrides what the environment shows. */
export function findTarget(name: string | undefined, env: NodeJS.ProcessEnv, cwd: string): Target | undefined {
  if (name === 'noop') return undefined;
  if (name === undefined)
    return Object.values(ADAPTERS)
      .find((adapter) => adapter.isCaller(env))
      ?.target(env, cwd);
  if (Object.hasOwn(ADAPTERS, name)) return ADAPTERS[name]?.target(env, cwd);
  throw new LmasError(`There is no adapter "${name}".`, `Use one of ${ADAPTER_NAMES.join(', ')}.`);
}

export async function watcherWaker(handoff: Handoff): Promise<Waker | undefined> {
  return ADAPTERS[handoff.adapter]?.waker();
}
