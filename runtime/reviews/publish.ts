import { lstatSync, mkdirSync } from 'node:fs';
import { lastStep } from '../../machines/review/history.ts';
import { ifPresent } from '../errors.ts';
import { readText, writePrivate } from '../system/files.ts';
import { replaceFile } from '../system/replace-file.ts';
import { artifacts } from './artifacts.ts';
import { renderHistory } from './history-markdown.ts';
import { resultOf } from './result.ts';
import { planFiles, projectOf, type ReviewLog, reviewStore, stepDir } from './store.ts';

/** Brings the files that are derived from the log up to date. */
export function publishReview(log: ReviewLog): void {
  const store = reviewStore(projectOf(log));
  const isFinished = log.definition.isFinished(log.state);
  if (isFinished && !store.unfinishedIds().includes(log.id)) return;
  const step = lastStep(log.state);
  if (step) {
    const dir = stepDir(log, step);
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    const json = `${JSON.stringify(resultOf(log, step), null, 2)}\n`;
    if (readText(artifacts(dir).result) !== json) writePrivate(artifacts(dir).result, json);
  }
  publishMarkdown(log);
  if (isFinished) store.markFinished(log.id);
}

/** Whatever stands above this review's mark, such as earlier reviews of the plan, is kept as it is. */
function publishMarkdown(log: ReviewLog): void {
  const path = planFiles(log.state).reviewLog;
  // A repository could ship a link by that name, aimed at any file of the user's.
  if (ifPresent(() => lstatSync(path))?.isFile() === false) return;
  const mark = `<!-- lmas: ${log.id}. From here on, this file is rewritten from that review's log. -->\n`;
  const existing = readText(path) ?? '';
  const earlier = existing.split(mark.trimEnd(), 1)[0]?.trimEnd();
  const text = `${earlier ? `${earlier}\n\n` : ''}${mark}\n${renderHistory(log.state)}`;
  if (text !== existing) ifPresent(() => replaceFile(path, text, { fsync: false }));
}
