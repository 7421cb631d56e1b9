import { join, relative } from 'node:path';
import { detailNode, type NodeDetail } from '../../machines/loop/detail.ts';
import { type NodeState, nodeOf } from '../../machines/loop/state.ts';
import { readActivity } from '../../runtime/loops/activity.ts';
import { type LoopContext, workspaceOf } from '../../runtime/loops/context.ts';
import { findNode } from '../../runtime/loops/requests.ts';
import type { LoopLog } from '../../runtime/loops/store.ts';
import { requireRecord } from '../../runtime/loops/undo.ts';
import type { Span, Workspace } from '../../runtime/ports/workspace.ts';
import { placeholdersIn } from '../../runtime/system/placeholders.ts';

export function nodeDetail(log: LoopLog, typed: string): NodeDetail {
  const { state } = log;
  return detailNode(state, nodeOf(state, findNode(state, typed)), log.world.clock.now(), readActivity(log));
}

/** The snapshots that a node's own work lies between, with what a running turn has written so far. */
export async function spanOf(context: LoopContext, node: NodeState): Promise<Span | undefined> {
  const { work } = node;
  if (!work) return undefined;
  const workspace = workspaceOf(context, node);
  const isLive = work.isBusy && context.log.world.store.exists(workspace.folder);
  return { before: work.base.tree, after: isLive ? await liveTree(workspace, node) : work.last.tree };
}

async function liveTree(workspace: Workspace, { snapshot }: NodeState): Promise<string> {
  const { session, turn } = snapshot.context.conversation;
  const folder = session?.folder ?? workspace.folder;
  const placeholders = (): string[] => (turn ? placeholdersIn(folder, turn.startedAt) : []);
  // A command may begin or end while the snapshot is taken.
  const [before, tree, after] = [placeholders(), await workspace.snapshot(), placeholders()];
  const paths = [...before, ...after].map((name) => relative(workspace.folder, join(folder, name)));
  return workspace.withFiles(tree, new Map(paths.map((path) => [path, undefined])));
}

/** One node's work, landed or not, or that of all the nodes that is in the project, as `git apply` takes it. */
export async function loopPatch(context: LoopContext, typed: string | undefined): Promise<string> {
  const { state } = context.log;
  const { project } = context.workspaces;
  if (typed !== undefined) {
    const node = nodeOf(state, findNode(state, typed));
    requireRecord(node);
    const span = await spanOf(context, node);
    return span ? project.patch(span.before, span.after) : '';
  }
  const landed = [...state.nodes.values(), ...state.removed].filter(({ work }) => !work?.worktree);
  const latestFirst = landed.sort((a, b) => b.lastStep - a.lastStep);
  let whole: Span | undefined;
  // Taking each node's work back from the last tree leaves out what the user changed in between.
  for (const node of latestFirst) {
    requireRecord(node);
    const span = await spanOf(context, node);
    if (span) whole = whole ? { ...whole, before: await project.rebase(whole.before, span.after, span.before) } : span;
  }
  return whole ? project.patch(whole.before, whole.after) : '';
}
