import { concernsOf } from '../../machines/loop/concerns.ts';
import type { Commit } from '../../machines/loop/events.ts';
import type { LoopState, NodeState } from '../../machines/loop/state.ts';
import { listNames } from '../../machines/node/concerns/concern.ts';
import { explain } from '../errors.ts';
import { firstLine, oneLine, paragraphs, printable } from '../text.ts';
import type { LoopContext } from './context.ts';
import { branchChange } from './users-git.ts';

/** Undefined if a node that was reopened has done nothing since its last commit. */
export function commitWork(context: LoopContext, node: NodeState): Promise<Commit | undefined> {
  const { project } = context.workspaces;
  const { attempts, work } = node;
  const span = { before: work?.base.tree ?? '', after: work?.last.tree ?? '' };
  const earlier = node.commit && 'commit' in node.commit ? node.commit : undefined;
  return tryCommit(context, async () => {
    if (work?.mixed) return { skipped: `its changes cannot be told from other edits in ${listNames(work.mixed)}` };
    const before = earlier?.span
      ? await project.rebase(earlier.span.after, earlier.span.before, span.before)
      : span.before;
    if (earlier && before === span.after) return undefined;
    const id = `commit-${attempts.length}-${span.after}`;
    const made = await project.commit(id, { ...span, before }, messageOf(context.log.state, node));
    return 'commit' in made ? { ...made, span } : made;
  });
}

/** Takes an undone node's commits back by a new one, so that a push does not ship the work. Undefined if it has none. */
export async function revertWork(
  context: LoopContext,
  { spec, commits }: NodeState,
  id: string,
): Promise<Commit | undefined> {
  if (!commits) return undefined;
  const message = `Revert "${firstLine(spec.name)}"\n\n${commits.map((commit) => `This reverts commit ${commit}.`).join('\n')}`;
  return tryCommit(context, () => context.workspaces.project.revert(id, commits, message));
}

/** A commit that cannot be made leaves the work in the tree, and holds up no other node. */
async function tryCommit(context: LoopContext, commit: () => Promise<Commit | undefined>): Promise<Commit | undefined> {
  try {
    const change = await branchChange(context);
    return change === undefined ? await commit() : { skipped: change };
  } catch (error) {
    return { skipped: explain(error) };
  }
}

function messageOf(state: LoopState, node: NodeState): string {
  const { spec, attempts } = node;
  const attempt = attempts.at(-1);
  const reviews =
    attempt?.sessions.filter(({ role }) => role !== 'executor').map(({ role }) => role.replace('_', ' ')) ?? [];
  const evidence = [
    `Node: ${spec.id}`,
    ...(spec.gate.filesExist.length > 0 ? [`Found: ${spec.gate.filesExist.join(', ')}`] : []),
    ...(spec.gate.command === undefined ? [] : [`Gate: ${spec.gate.command}`]),
    ...(reviews.length > 0 ? [`Passed: ${[...new Set(reviews)].join(', ')}`] : []),
    ...concernsOf(state, node).open.map(({ kind, detail }) => `Concern: ${kind}: ${detail}`),
  ];
  return paragraphs(firstLine(spec.name), printable(attempt?.summary ?? ''), evidence.map(oneLine).join('\n'));
}
