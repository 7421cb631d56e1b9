import type { AgentName } from '../../machines/graph/graph.ts';
import { baseline, type Facts } from '../../machines/review/authorship.ts';
import { ofKind } from '../../machines/review/history.ts';
import { LmasError } from '../errors.ts';
import { isOfAnotherTree, loopStores } from '../loops/store.ts';
import { executorsOf } from './loop.ts';
import { type OpenReview, reviewStore } from './store.ts';
import { workspaceOf } from './tree.ts';

/** What an agent wrote, up to the time `at`. `paths` is undefined if they are not all known. */
type Writing = { agents: AgentName[]; at: number; paths: () => string[] | undefined };

/** The agents that wrote files of the diff outside this review: in a loop that the user started, or for another review. */
export async function otherBuilders(review: OpenReview, facts: Facts): Promise<AgentName[]> {
  const start = baseline(review.log.state);
  const writings = [...inOtherLoops(review), ...inOtherReviews(review)];
  if (!start || writings.length === 0) return [];
  // A delegated build starts from a clean checkout. Claude's diff also has what was uncommitted at the go-ahead.
  const isFromCommit = start.type === 'build.authorized';
  const since = !isFromCommit
    ? start.at
    : start.head
      ? await review.ports.committedAt(review.project.root, start.head)
      : 0;
  const diff = new Set(facts.changed(start.tree, facts.tree));
  return writings
    .filter(({ at, paths }) => at >= since && (paths()?.some((path) => diff.has(path)) ?? true))
    .flatMap(({ agents }) => agents);
}

function inOtherLoops({ project, log }: OpenReview): Writing[] {
  const own = new Set(ofKind(log.state.entries, 'loop').map(({ start }) => start.loop));
  return loopStores(project)
    .flatMap((store) => store.ids().flatMap((id) => (own.has(id) ? [] : store.open(id))))
    .filter((loop) => loop.isReadable && !isOfAnotherTree(project, loop))
    .flatMap(({ state }) => [...state.nodes.values(), ...state.removed])
    .flatMap(({ attempts }) => attempts)
    .map(({ sessions, updatedAt, changed }) => ({
      agents: executorsOf(sessions),
      at: updatedAt,
      paths: () =>
        changed && changed.files.length === changed.fileCount ? changed.files.map(({ path }) => path) : undefined,
    }));
}

function inOtherReviews(review: OpenReview): Writing[] {
  const store = reviewStore(review.project);
  return store
    .ids()
    .flatMap((id) => (id === review.log.id ? [] : store.open(id)))
    .filter((log) => log.isReadable && log.state.opening.root === review.project.root)
    .flatMap((log) =>
      ofKind(log.state.entries, 'build').map(({ start, result, failure }) => {
        const { at, tree } = result ?? failure ?? { at: Infinity };
        return { agents: [start.agent], at, paths: () => changedBetween({ ...review, log }, start.tree, tree) };
      }),
    );
}

/** Undefined if the build has not ended, or its snapshots are gone. */
function changedBetween(review: OpenReview, before: string, after: string | undefined): string[] | undefined {
  try {
    return after === undefined ? undefined : workspaceOf(review).changedPaths(before, after);
  } catch (error) {
    if (error instanceof LmasError) return undefined;
    throw error;
  }
}
