import type { ReviewLog } from '../../runtime/reviews/store.ts';

/** What `settleReview`, `closeReview` and `readFacts` take. */
export function openReview(log: ReviewLog): ReviewLog {
  return log;
}
