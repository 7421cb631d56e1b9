import type { Agent } from '../../../runtime/ports/agent.ts';
import type { Project } from '../../../runtime/ports/project.ts';
import type { Target, Waker } from '../../../runtime/ports/wake.ts';
import type { HostSetup } from '../../setup/host-setup.ts';
import type { Ancestor } from './ancestors.ts';

/** All that lmas knows of one coding agent. `lmas start` needs only the adapter, so the rest is loaded on demand. */
export type Host = {
  adapter: Adapter;
  setup(): Promise<HostSetup>;
  engine(project: Project): Promise<Engine>;
};

/** `close` ends the programs that the agent has started. */
export type Engine = Required<Agent> & { close(): Promise<void> };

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
  /** Loaded on demand, since only the watcher needs it. */
  waker(): Promise<Waker>;
};
