import type { LoopEvent } from '../../machines/loop/events.ts';
import type { NodeState } from '../../machines/loop/state.ts';
import { isGenerated } from '../../machines/node/concerns/generated.ts';
import { returnMerge } from '../../machines/node/verdicts.ts';
import { type Work, withoutLogs } from '../../machines/node/work.ts';
import type { Span, Worktree } from '../ports/workspace.ts';
import type { LoopContext } from './context.ts';
import { ignoredInputs, mixedPaths } from './examine.ts';
import { pathsIn } from './lacks.ts';
import { savedFiles } from './saved.ts';

/** After this many merges the user's edits to other files are left to the final check, or saving could hold the queue. */
const MOST_FULL_MERGES = 2;

const NAMES_WORKTREE =
  "holds the absolute path of the task's folder, which is removed later. Use a relative path. If it is only a record, leave it and say so.";

/** Writes a node's work to the user's tree, if that is still the tree that the gate has seen. */
export async function land(context: LoopContext, node: NodeState): Promise<LoopEvent> {
  const { snapshot, spec } = node;
  const astray = await pathsIntoWorktree(context, node);
  const result = astray.length > 0 ? { unresolved: astray } : await writeWork(context, node, node.landing ?? '');
  if ('landed' in result) return { type: 'node.passed', node: spec.id, ignored: result.ignored };
  if ('moved' in result) return { type: 'landing.deferred', node: spec.id };
  return returnMerge(snapshot, node, ['These files cannot land as they are.', ...result.unresolved].join('\n'));
}

export async function writeWork(context: LoopContext, node: NodeState, id: string): ReturnType<Worktree['land']> {
  const { worktree, span } = await unlanded(context, node);
  const onlyOverlap = node.snapshot.context.merges >= MOST_FULL_MERGES;
  const { gate } = node.spec;
  const earlier = node.attempts.findLast(({ ignored }) => ignored?.landed.length);
  return worktree.land(id, span, {
    outputs: [...gate.filesExist, ...(earlier?.ignored?.landed ?? [])],
    mentioned: pathsIn(gate.command ?? '', gate.dir),
    since: earlier?.updatedAt ?? context.log.state.opening.at,
    onlyOverlap,
  });
}

/** A message for each file or link that has come to name the worktree. It may be harmless, so the node is told once. */
async function pathsIntoWorktree(context: LoopContext, node: NodeState): Promise<string[]> {
  if (node.attempts.some(({ merges }) => merges.some((problem) => problem.includes(NAMES_WORKTREE)))) return [];
  const { worktree, span } = await unlanded(context, node);
  const paths = withoutLogs(await worktree.changes(span.before, span.after)).flatMap(({ path, withheld }) =>
    withheld === 'binary' || isGenerated(path) ? [] : path,
  );
  const contents = await worktree.readAll(span.after, paths);
  return paths.flatMap((path, index) =>
    contents[index]?.includes(worktree.folder) ? `${path} ${NAMES_WORKTREE}` : [],
  );
}

/** Merges the user's tree into the node's worktree, where the gate then runs again. */
export async function merge(context: LoopContext, node: NodeState): Promise<LoopEvent> {
  return { type: 'landing.merged', node: node.spec.id, ...(await catchUp(context, node, `${node.landing}-merge`)) };
}

/** The node, once its worktree has what the user has provided or mended in their own folder. */
export async function refreshed(context: LoopContext, node: NodeState): Promise<NodeState> {
  if (!node.work?.worktree) return node;
  const { work } = await catchUp(context, node, `refresh-${node.work.at}`, { isRefresh: true });
  return { ...node, work };
}

async function catchUp(
  context: LoopContext,
  node: NodeState,
  id: string,
  options?: { isRefresh: boolean },
): Promise<{ work: Work; conflicts: string[] }> {
  const { examiner } = context;
  const { worktree, span, work, key } = await unlanded(context, node);
  const { base: origin, conflicts } = await worktree.catchUp(id, span, options);
  const last = await examiner.checkpoint(worktree, context.log.state.opening.graph);
  const { rest } = await examiner.rebase(worktree, work.base, work.last, last);
  const base = { tree: await worktree.rebase(work.base.tree, span.before, origin), rest };
  const mixed = await mixedPaths(worktree, work, span.before, origin);
  const saved = await savedFiles(context, node, origin);
  const place = { ...work.worktree, folder: worktree.folder, key, origin };
  return { work: { ...work, base, last, mixed, saved, worktree: place }, conflicts };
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
