import { basename } from 'node:path';
import type { Handoff } from '../../machines/handoff/events.ts';
import { LmasError } from '../../runtime/errors.ts';
import type { Waker } from '../../runtime/ports/wake.ts';
import { claudeAdapter } from './claude/adapter.ts';
import { codexAdapter } from './codex/adapter.ts';
import { openCodeAdapter } from './opencode/adapter.ts';
import { type Ancestor, ancestors } from './shared/ancestors.ts';

export type Target = { handoff: Handoff; wakeSecret?: string };

/** How `lmas start` hands off to one kind of host, and how the watcher wakes it. */
export type Adapter = {
  /** Whether the environment shows that this host's shell tool ran us. */
  isCaller(env: NodeJS.ProcessEnv): boolean;
  /** Whether that process is the host. Without this, a program is known by having the adapter's name in its own. */
  isHost?(ancestor: Ancestor, env: NodeJS.ProcessEnv): boolean;
  /** If we are in this host's sandbox, how its agent asks the user to run a command outside it. */
  wayOutOfSandbox?(env: NodeJS.ProcessEnv): string | undefined;
  /** The session to wake. Throws if there is none. */
  target(env: NodeJS.ProcessEnv, cwd: string): Target;
  /** The command that gets a stranded wake delivered, if opening the host does that. */
  reopen?(handoff: Handoff): string;
  /** Loaded on demand, since only the watcher needs it. */
  waker(): Promise<Waker>;
};

const ADAPTERS: Record<string, Adapter> = { opencode: openCodeAdapter, claude: claudeAdapter, codex: codexAdapter };

export const ADAPTER_NAMES: string[] = ['noop', ...Object.keys(ADAPTERS)];

/**
 * The session that a command typed in `cwd` hands off to, if any. `name` overrides what the environment shows.
 * Throws if no job can be started from here.
 */
export function findTarget(name: string | undefined, env: NodeJS.ProcessEnv, cwd: string): Target | undefined {
  if (name !== undefined && !ADAPTER_NAMES.includes(name)) {
    throw new LmasError(`There is no adapter "${name}".`, `Use one of ${ADAPTER_NAMES.join(', ')}.`);
  }
  refuseSandbox(env);
  return (name === undefined ? findCaller(env) : ADAPTERS[name])?.target(env, cwd);
}

export async function watcherWaker(handoff: Handoff): Promise<Waker | undefined> {
  return ADAPTERS[handoff.adapter]?.waker();
}

export function reopenCommand(handoff: Handoff): string | undefined {
  return ADAPTERS[handoff.adapter]?.reopen?.(handoff);
}

/** An agent's sandbox ends every process in it when the command returns, and hides those outside it. */
export function refuseSandbox(env: NodeJS.ProcessEnv): void {
  for (const adapter of Object.values(ADAPTERS)) {
    const wayOut = adapter.isCaller(env) && adapter.wayOutOfSandbox?.(env);
    if (wayOut) {
      throw new LmasError(
        'Nothing was done: this shell is in a sandbox, where lmas can neither keep a job alive nor stop one.',
        wayOut,
      );
    }
  }
}

/** An agent that runs inside another inherits its variables, so of several the caller is the nearest ancestor. */
function findCaller(env: NodeJS.ProcessEnv): Adapter | undefined {
  const callers = Object.entries(ADAPTERS).filter(([, adapter]) => adapter.isCaller(env));
  for (const ancestor of callers.length > 1 ? ancestors() : []) {
    for (const [name, adapter] of callers) {
      if (adapter.isHost?.(ancestor, env) ?? basename(ancestor.program).includes(name)) return adapter;
    }
  }
  return callers[0]?.[1];
}
