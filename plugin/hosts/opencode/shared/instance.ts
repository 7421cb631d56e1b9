import type { Handoff } from '../../../../machines/handoff/events.ts';
import type { Receipt } from '../../../../machines/handoff/owed.ts';
import { isInside } from '../../../../runtime/git/hidden.ts';
import { environmentIn } from '../../../../runtime/git/worktrees/environment.ts';
import { writeAs } from '../../../../runtime/log/records.ts';
import { isLoopHandoff } from '../../../../runtime/loops/jobs.ts';
import { ROLE_VARIABLE } from '../../../../runtime/ports/agent.ts';
import type { LivenessToken } from '../../../../runtime/ports/jobs.ts';
import type { Project } from '../../../../runtime/ports/project.ts';
import type { Wake, Waker } from '../../../../runtime/ports/wake.ts';
import { followRuns } from '../../../../runtime/runs/follow-runs.ts';
import { openHandoffs } from '../../../../runtime/runs/session-runs.ts';
import { type RunLog, runStore } from '../../../../runtime/runs/store.ts';
import { FifoToken } from '../../../../runtime/system/process/liveness.ts';
import { existingFolder, findProject } from '../../../../runtime/system/project.ts';
import type { ToolCall } from '../../../commands/tool.ts';
import { type Caller, callerVariables, openCodeTarget } from './caller.ts';
import type { Client } from './client.ts';
import { Owners } from './owners.ts';
import { PRIVATE_VARIABLES } from './private-server.ts';

export const SESSION_ASLEEP = 'lmas kept an automatic prompt from this session, which sleeps until its job ends.';

/** A shell that inherited these could use the server, or start an OpenCode that takes itself for a private one. */
const UNSET_IN_SHELLS = Object.fromEntries(
  [...Object.keys(PRIVATE_VARIABLES), 'OPENCODE_SERVER_PASSWORD', 'OPENCODE_PASSWORD'].map((name) => [name, '']),
);

export type InstanceOptions = {
  major: 1 | 2;
  directory: string;
  /** An open TUI or a server, as opposed to `opencode run`, which exits with its turn. */
  isLongLived: boolean;
  waker: Required<Waker>;
  /** For a handoff that names a server, which may be of either version. */
  outsideWaker: Required<Waker>;
  client: Client;
  onError(error: unknown): void;
};

/** The plugin's state for one folder of one OpenCode process, on either version. */
export type Instance = {
  major: 1 | 2;
  project: Project;
  directory: string;
  client: Client;
  liveness: LivenessToken;
  /** Whether it takes over the work that another process left. */
  adoptsOrphans: boolean;
  /** The runs that keep this session asleep. */
  sleepingOn(session: string): RunLog[];
  owners: Owners;
  /** What the session's shell gets in place of `env`. */
  shellEnvironment(session: string | undefined, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv;
  /** The part of a tool call that is the same on both versions. */
  callFrom(session: string): Pick<ToolCall, 'project' | 'directory' | 'target'>;
  /** Looks at the unfinished runs now, and not at the next poll. */
  hint(): void;
  close(): Promise<void>;
};

export function openInstance(options: InstanceOptions): Instance {
  const { directory, isLongLived, waker, outsideWaker, client, onError } = options;
  const major = String(options.major);
  writeAs(`opencode${major}`);
  const project = findProject(directory);
  const liveness = new FifoToken();
  // The instance for a node's worktree may outlast that folder.
  const adoptsOrphans = isLongLived && !process.env.LMAS_PASSIVE && isInside(project.root, existingFolder(directory));
  const owners = new Owners(
    (id) => client.read(id),
    ({ id, role }) => role !== undefined || isLoopHandoff(project, { adapter: 'opencode', session: id, directory }),
  );
  const caller = (session = ''): Caller => ({
    session: owners.known(session)?.id ?? session,
    directory,
    major,
    home: liveness.announce(),
  });

  /** Tries the server that the handoff names, if any, and then this host. */
  const deliver =
    (step: 'send' | 'check') =>
    async (wake: Wake): Promise<Receipt> => {
      const { server, major: sessionMajor } = wake.handoff.address ?? {};
      const remote = server === undefined ? undefined : await outsideWaker[step](wake).catch(() => undefined);
      if (remote && remote.is !== 'undelivered') return remote;
      const receipt = await waker[step](wake);
      // The two versions keep their sessions apart, so a session that one lacks may live on in the other.
      const isElsewhere = receipt.is === 'gone' && sessionMajor !== major;
      return isElsewhere ? { is: 'undelivered', reason: `the session is not in this OpenCode ${major}` } : receipt;
    };
  const ownWaker: Waker = { send: deliver('send'), check: deliver('check') };
  const wakerFor = (handoff: Handoff): Waker | undefined =>
    handoff.adapter === 'opencode' && !isLoopHandoff(project, handoff) ? ownWaker : undefined;
  const runs = followRuns(runStore(project), { liveness, adoptsOrphans, wakerFor }, onError);

  function shellEnvironment(session: string | undefined, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
    const role = owners.known(session ?? '')?.role;
    return {
      ...(role ? environmentIn(role.project, role.folder, env) : env),
      ...(process.env.LMAS_PRIVATE_SERVER && UNSET_IN_SHELLS),
      ...callerVariables(caller(session), owners.wakeTargets()),
      ...(role && { [ROLE_VARIABLE]: role.project }),
    };
  }

  return {
    major: options.major,
    project,
    directory,
    client,
    liveness,
    adoptsOrphans,
    sleepingOn: (session) => openHandoffs(project, session),
    owners,
    shellEnvironment,
    callFrom: (session) => ({ project, directory, target: (env, url) => openCodeTarget(caller(session), env, url) }),
    hint: runs.hint,
    async close(): Promise<void> {
      await runs.stop();
      liveness.withdraw();
    },
  };
}
