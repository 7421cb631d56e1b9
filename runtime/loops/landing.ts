import type { LoopEvent } from '../../machines/loop/events.ts';
import type { NodeState } from '../../machines/loop/state.ts';
import { returnMerge } from '../../machines/node/verdicts.ts';
import type { Work } from '../../machines/node/work.ts';
import type { Span, Worktree } from '../ports/workspace.ts';
import type { LoopContext } from './context.ts';
import { ignoredInputs, mixedPaths } from './examine.ts';

/** After this many merges the user's edits to other files are left to the final check, or saving could hold the queue. */
const MOST_FULL_MERGES = 2;

/** Writes a node's work to the user's tree, if that is still the tree that the gate has seen. */
export async function land(context: LoopContext, node: NodeState): Promise<LoopEvent> {
  const { snapshot, spec } = node;
  const result = await writeWork(context, node, node.landing ?? '');
  if ('landed' in result) return { type: 'node.passed', node: spec.id };
  if ('moved' in result) return { type: 'landing.deferred', node: spec.id };
  return returnMerge(snapshot, node, ['These files cannot land as they are.', ...result.unresolved].join('\n'));
}

export async function writeWork(context: LoopContext, node: NodeState, id: string): ReturnType<Worktree['land']> {
  const { worktree, span } = await unlanded(context, node);
  const onlyOverlap = node.snapshot.context.merges >= MOST_FULL_MERGES;
  return worktree.land(id, span, { outputs: node.spec.gate.filesExist, onlyOverlap });
}

/** Merges the user's tree into the node's worktree, where the gate then runs again. */
export async function merge(context: LoopContext, node: NodeState): Promise<LoopEvent> {
  const { examiner } = context;
  const { worktree, span, work, key } = await unlanded(context, node);
  const { base: origin, conflicts } = await worktree.catchUp(`${node.landing}-merge`, span);
  const last = await examiner.checkpoint(worktree, context.log.state.opening.graph);
  const { rest } = await examiner.rebase(worktree, work.base, work.last, last);
  const base = { tree: await worktree.rebase(work.base.tree, span.before, origin), rest };
  const mixed = await mixedPaths(worktree, work, span.before, origin);
  const merged = { ...work, base, last, mixed, worktree: { ...work.worktree, folder: worktree.folder, key, origin } };
  return { type: 'landing.merged', node: node.spec.id, work: merged, conflicts };
}

async function unlanded(
  { log, workspaces }: LoopContext,
  { spec, work }: NodeState,
): Promise<{ worktree: Worktree; span: Span; work: Work; key: string }> {
  if (!work?.worktree) throw new Error(`${spec.id} has no work in a worktree.`);
  const { key, origin } = work.worktree;
  const worktree = await workspaces.acquire(key, work.last.tree, ignoredInputs(log.state, [spec.id]));
  return { worktree, span: { before: origin, after: work.last.tree }, work, key };
}
