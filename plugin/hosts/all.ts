import { basename } from 'node:path';
import type { AgentName } from '../../machines/graph/graph.ts';
import type { Handoff } from '../../machines/handoff/events.ts';
import { LmasError } from '../../runtime/errors.ts';
import { type Agents, ROLE_VARIABLE } from '../../runtime/ports/agent.ts';
import type { Project } from '../../runtime/ports/project.ts';
import type { Target, Waker } from '../../runtime/ports/wake.ts';
import { findOnPath } from '../../runtime/system/process/exec.ts';
import { claudeHost } from './claude/host.ts';
import { codexHost } from './codex/host.ts';
import { openCodeHost } from './opencode/host.ts';
import { ancestors } from './shared/ancestors.ts';
import type { Adapter, Engine, Host } from './shared/host.ts';
import { lazyEngine } from './shared/lazy-engine.ts';

/** Each host by the name of its program. The first that is installed is the default agent. */
export const HOSTS: Record<AgentName, Host> = { opencode: openCodeHost, claude: claudeHost, codex: codexHost };

export const HOST_NAMES = Object.keys(HOSTS) as AgentName[];
export const ADAPTER_NAMES: string[] = ['noop', ...HOST_NAMES];

/** The agents that can play roles in `project`. Call `close` before the process ends. */
export function openAgents(project: Project): { agents: Agents; close(): Promise<void> } {
  const engines = new Map<AgentName, Engine>();
  return {
    agents(name): Engine {
      const engine = engines.get(name) ?? lazyEngine(() => HOSTS[name].engine(project));
      engines.set(name, engine);
      return engine;
    },
    async close(): Promise<void> {
      await Promise.all([...engines.values()].map((engine) => engine.close()));
    },
  };
}

export function installedHosts(): AgentName[] {
  return HOST_NAMES.filter((name) => findOnPath(name));
}

/** The agent for a role that names none. */
export function defaultAgent(): AgentName {
  const [name] = installedHosts();
  if (name) return name;
  throw new LmasError(`None of ${HOST_NAMES.join(', ')} is on PATH.`, 'Install OpenCode, Claude Code or Codex.');
}

/**
 * The session that a command typed in `cwd` hands off to, if any. `name` overrides what the environment shows.
 * Throws if no job can be started from here.
 */
export function findTarget(name: string | undefined, env: NodeJS.ProcessEnv, cwd: string): Target | undefined {
  if (name !== undefined && !ADAPTER_NAMES.includes(name)) {
    throw new LmasError(`There is no adapter "${name}".`, `Use one of ${ADAPTER_NAMES.join(', ')}.`);
  }
  refuseSandbox(env);
  return (name === undefined ? findCaller(env) : adapterNamed(name))?.target(env, cwd);
}

export async function watcherWaker(handoff: Handoff): Promise<Waker | undefined> {
  return adapterNamed(handoff.adapter)?.waker();
}

/** An agent's sandbox ends every process in it when the command returns, and hides those outside it. */
export function refuseSandbox(env: NodeJS.ProcessEnv): void {
  for (const { adapter } of Object.values(HOSTS)) {
    const wayOut = adapter.isCaller(env) && adapter.wayOutOfSandbox?.(env);
    if (wayOut) {
      throw new LmasError(
        'Nothing was done: this shell is in a sandbox, where lmas can neither keep a job alive nor stop one.',
        env[ROLE_VARIABLE] ? 'Start a job with the lmas_start tool instead.' : wayOut,
      );
    }
  }
}

/** An agent that runs inside another inherits its variables, so of several the caller is the nearest ancestor. */
function findCaller(env: NodeJS.ProcessEnv): Adapter | undefined {
  const callers = Object.entries(HOSTS).filter(([, { adapter }]) => adapter.isCaller(env));
  for (const ancestor of callers.length > 1 ? ancestors() : []) {
    for (const [name, { adapter }] of callers) {
      if (adapter.isHost?.(ancestor, env) ?? basename(ancestor.program).includes(name)) return adapter;
    }
  }
  return callers[0]?.[1].adapter;
}

function adapterNamed(name: string): Adapter | undefined {
  return Object.entries(HOSTS).find(([known]) => known === name)?.[1].adapter;
}
