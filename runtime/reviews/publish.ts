import { lastStep } from '../../machines/review/history.ts';
import { renderHistory } from './history-markdown.ts';
import { resultOf } from './result.ts';
import { artifacts, filesOf, type OpenReview, reviewStore, stepDir } from './store.ts';

/** Brings the files that are derived from the log up to date. */
export function publishReview(review: OpenReview): void {
  const { project, log } = review;
  const reviews = reviewStore(project);
  const { isFinished } = log;
  if (isFinished && !reviews.unfinishedIds().includes(log.id)) return;
  const step = lastStep(log.state);
  if (step) {
    const { store } = log.world;
    const { result } = artifacts(log, step);
    store.makeFolder(stepDir(log, step));
    const json = `${JSON.stringify(resultOf(review, step), null, 2)}\n`;
    if (store.read(result)?.toString() !== json) store.write(result, json);
  }
  publishMarkdown(review);
  if (isFinished) reviews.markFinished(log.id);
}

/** Whatever stands above this review's mark, such as earlier reviews of the plan, is kept as it is. */
function publishMarkdown(review: OpenReview): void {
  const { log, ports } = review;
  const mark = `<!-- lmas: ${log.id}. From here on, this file is rewritten from that review's log. -->\n`;
  ports.files.update(filesOf(review).reviewLog, (existing) => {
    const earlier = existing.split(mark.trimEnd(), 1)[0]?.trimEnd();
    return `${earlier ? `${earlier}\n\n` : ''}${mark}\n${renderHistory(log.state)}`;
  });
}
