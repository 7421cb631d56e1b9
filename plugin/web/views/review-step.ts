import { isStep, type Step } from '../../../machines/review/history.ts';
import { STEP_TITLES } from '../../../runtime/reviews/history-markdown.ts';
import { type ReviewLog, reviewStore } from '../../../runtime/reviews/store.ts';
import { partOf } from '../../../runtime/runs/contents.ts';
import type { RunLog } from '../../../runtime/runs/store.ts';
import type { Place } from './place.ts';

type RunPlace = Pick<Place, 'project' | 'logs' | 'id'>;

/** The step of a review that a run does, if it does one. */
export function reviewStepOf({ project, logs, id }: RunPlace): { review: ReviewLog; step: Step } | undefined {
  const run = logs.open(id).log as RunLog;
  const owner = run.isReadable ? partOf(run) : undefined;
  const store = reviewStore(project);
  const review = owner && store.ids().includes(owner) ? store.open(owner) : undefined;
  if (!review?.isReadable) return undefined;
  const step = review.state.entries.filter(isStep).find(({ start }) => start.run === id);
  return step && { review, step };
}

/** The command of such a run is lmas's own, and says nothing to a reader. */
export function reviewStepTitle(place: RunPlace): string | undefined {
  const found = reviewStepOf(place);
  return found && `${STEP_TITLES[found.step.kind]} of ${found.review.state.opening.planFile}`;
}
