import { isStep } from '../../machines/review/history.ts';
import { recordedFacts } from '../../machines/review/next.ts';
import type { ReviewWorkspace } from '../ports/workspace.ts';
import { filesOf, type OpenReview, planFiles, reviewStore } from './store.ts';

/** The review log of any plan, since another review may write its own at any time. The digits end a temporary file. */
const REVIEW_LOGS = /-REVIEW-LOG\.md(\.\d+)?$/;

/** The working tree without the files that reviews write or read answers from. */
export function workspaceOf(review: OpenReview, alsoExcluded: string[] = []): ReviewWorkspace {
  const { project, log, ports } = review;
  const named = log.state.entries
    .filter(isStep)
    .flatMap(({ start }) => ('feedbackFile' in start && start.feedbackFile) || []);
  const store = reviewStore(project);
  const ofOthers = store
    .ids()
    .map((id) => store.open(id, { through: 0 }))
    .flatMap((other) =>
      other.isReadable && !other.readOnly ? planFiles(project.root, other.state.opening.planFile).feedback : [],
    );
  const exclude = [REVIEW_LOGS, ...Object.values(filesOf(review)), ...named, ...ofOthers, ...alsoExcluded];
  return ports.workspace(project, log.dir, exclude);
}

/**
 * The hash of the code as it is. Naming a feedback file takes that file out of the tree, which changes the hash and not
 * the code. The recorded hash is kept then, so that the log alone shows which steps saw the same code.
 */
export async function currentTree(
  review: OpenReview,
  workspace: ReviewWorkspace = workspaceOf(review),
): Promise<string> {
  const now = await workspace.snapshot();
  const recorded = recordedFacts(review.log.state).tree;
  return recorded && workspace.changedPaths(recorded, now).length === 0 ? recorded : now;
}
