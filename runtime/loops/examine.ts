import { isDeepStrictEqual } from 'node:util';
import type { LoopEvent } from '../../machines/loop/events.ts';
import { type LoopState, type NodeState, nodeOf } from '../../machines/loop/state.ts';
import type { EventOf } from '../../machines/node/events.ts';
import { isOnlyInWorktree, movementOf, type Work } from '../../machines/node/work.ts';
import { sha256 } from '../hash.ts';
import type { Workspace } from '../ports/workspace.ts';
import { servicesOf } from '../runs/session-runs.ts';
import type { RunLog } from '../runs/store.ts';
import type { LoopContext } from './context.ts';
import { type DrivenLoop, sessionOf } from './driver.ts';
import { findingsOf, wroteOutput } from './findings.ts';
import { openJobs } from './jobs.ts';
import { savedFiles } from './saved.ts';

export type Examined = Pick<EventOf<'work.examined'>, 'work' | 'moved' | 'findings'>;

/** Looks at a node's folder, which it first gives one if it works in a worktree. */
export async function examineNode(driven: DrivenLoop, node: NodeState): Promise<LoopEvent> {
  const { log, project, agents, workspaces } = driven;
  const { value, context } = node.snapshot;
  const { session, jobs } = value === 'executing' ? context.conversation : context.executor;
  // What the executor's shell left running could change files later, or answer the gate in place of the work.
  if (value === 'executing' && session && node.work?.isBusy && jobs.length === 0) {
    await agents(session.agent).abort(sessionOf(log.state, session));
  }
  const hasServices = session !== undefined && servicesOf(project, session.session).length > 0;
  // An answer or a concern can reach a session while its job still runs.
  const hasJobs = jobs.length > 0 || (session !== undefined && openJobs(project, session.session).some(isRunning));
  const running = { isBusy: hasServices || hasJobs, hasServices };
  const needsFindings = value !== 'executing' && !context.since.gate;
  if (!context.isIsolated) {
    return {
      type: 'work.examined',
      node: node.spec.id,
      ...(await examine(driven, node, workspaces.project, running, needsFindings)),
    };
  }

  const known = node.work?.worktree;
  const key = known?.key ?? `${node.spec.id} ${node.attempts.length}`;
  const tree = known && node.work ? node.work.last.tree : await workspaces.project.snapshot();
  const worktree = await workspaces.acquire(key, tree, ignoredInputs(log.state, [node.spec.id]));
  const examined = await examine(driven, node, worktree, running, needsFindings);
  const [before, after] = [examined.work.base.tree, examined.work.last.tree];
  const first = { key, origin: after, earlier: before === after ? undefined : { before, after } };
  examined.work.worktree = { ...(known ?? first), folder: worktree.folder };
  return { type: 'work.examined', node: node.spec.id, ...examined };
}

function isRunning({ state }: RunLog): boolean {
  return state.run.status !== 'done';
}

/** Takes a checkpoint. What has changed since the last one is the node's if its turn or job ran, and else goes into its base. */
export async function examine(
  context: LoopContext,
  node: NodeState,
  workspace: Workspace,
  running: Pick<Work, 'isBusy' | 'hasServices'>,
  needsFindings: boolean,
): Promise<Examined> {
  const at = context.log.world.clock.now();
  const now = await context.examiner.checkpoint(workspace, context.log.state.opening.graph);
  const { base: oldBase = now, last = now, isBusy = false, worktree } = node.work ?? {};
  const { isIsolated, since } = node.snapshot.context;
  const isOthers = !isBusy && !isDeepStrictEqual(last, now);
  const rebased = isOthers ? await context.examiner.rebase(workspace, oldBase, last, now) : oldBase;
  // `setup` may have run what a node wrote. What it does to git, as in installing hooks, never leaves the worktree.
  const isOwnSetup = since.setup && hasWorkOfNodes(context.log.state, node);
  const { tree } = isOwnSetup ? oldBase : rebased;
  const base = { ...rebased, tree: await withApprovedGraph(context, workspace, tree, now.tree) };
  const changes = await workspace.changes(last.tree, now.tree);
  // What a gate wrote is neither the node's work nor the user's.
  const isUsersTree = isIsolated ? !worktree : !isBusy && !since.gate;
  const saved = isUsersTree ? await savedFiles(context, node, now.tree) : node.work?.saved;
  const mixed =
    isOthers && !isOwnSetup && node.work
      ? await mixedPaths(workspace, node.work, last.tree, now.tree)
      : node.work?.mixed;
  const hasOutput = node.work?.hasOutput || (await wroteOutput(context, node, workspace, now.tree)) || undefined;
  const work = { base, last: now, ...running, at, hasOutput, worktree, mixed, saved };
  return {
    work,
    moved: movementOf(changes),
    findings: isBusy || needsFindings ? await findingsOf(context, node, workspace, work) : undefined,
  };
}

/** Whether the node's folder holds changes of its own or of another node's. */
function hasWorkOfNodes({ nodes, removed }: LoopState, own: NodeState): boolean {
  return [...nodes.values(), ...removed].some(
    (node) => node.findings?.fileCount && (node === own || !isOnlyInWorktree(node.work)),
  );
}

/** The work's `mixed` paths, once someone else's change from `from` to `to` is merged into its base. */
export async function mixedPaths(
  workspace: Workspace,
  { base, mixed }: Work,
  from: string,
  to: string,
): Promise<string[] | undefined> {
  if (base.tree === from) return mixed;
  // A clean merge gives the same files from either side. A conflict leaves each side as it was.
  const sides = [await workspace.rebase(base.tree, from, to), await workspace.rebase(to, from, base.tree)] as const;
  const conflicts = (await workspace.changes(...sides)).map(({ path }) => path);
  return conflicts.length > 0 ? [...new Set([...(mixed ?? []), ...conflicts])] : mixed;
}

/** The ignored files that a worktree for these nodes needs: those that the graph lists, and the outputs of earlier nodes. */
export function ignoredInputs(state: LoopState, ids: string[]): string[] {
  // A node that was taken out of the graph may still have a landing to finish.
  const earlier = new Set(ids.filter((id) => state.topology.has(id)));
  for (const id of earlier) for (const { from } of state.topology.upstream(id)) earlier.add(from);
  const outputs = [...earlier].flatMap((id) => {
    const { spec, attempts } = nodeOf(state, id);
    const landed = attempts.flatMap(({ ignored }) => ignored?.landed ?? []);
    if (state.frontier.status(id) === 'DONE') return [...spec.gate.filesExist, ...landed];
    // A mended gate is tried on the work that is there.
    return attempts.some(({ isRecheck }) => isRecheck) ? landed : [];
  });
  return [...state.opening.graph.policy.copy, ...outputs];
}

/** An edit of the graph that the user has had the loop take up is the user's, even if it was saved during a node's turn. */
async function withApprovedGraph(
  { log }: LoopContext,
  workspace: Workspace,
  base: string,
  now: string,
): Promise<string> {
  const {
    graphEdits,
    opening: { file },
  } = log.state;
  if (graphEdits.size === 0) return base;
  const text = (await workspace.read(now, file.path))?.toString();
  const isApproved = text !== undefined && sha256(text.replace(/^\ufeff/, '')) === file.sha256;
  return isApproved ? workspace.withFiles(base, new Map([[file.path, text]])) : base;
}
