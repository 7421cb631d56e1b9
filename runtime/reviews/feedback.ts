import { join } from 'node:path';
import * as z from 'zod';
import { describeIssues } from '../../machines/result-block.ts';
import { lastStep, type Step } from '../../machines/review/history.ts';
import { Answers, type Finding } from '../../machines/review/verdict.ts';
import { explain, LmasError } from '../errors.ts';
import type { ReviewPorts } from './ports.ts';
import { filesOf, type OpenReview, stepDir } from './store.ts';

const SHAPE = 'Write a JSON list with {"id": "F1", "accepted": true, "reason": "…"} for each finding.';

/** An answer that may still be blank. `finding` is its title, for the reader. */
const Draft = z.object({
  id: z.string(),
  finding: z.string().optional(),
  accepted: z.boolean().nullable(),
  reason: z.string(),
});
export type Draft = z.infer<typeof Draft>;

export function readAnswers(ports: ReviewPorts, path: string): Answers {
  const drafts = readDrafts(ports, path);
  const blank = drafts.filter(isBlank).map(({ id }) => id);
  if (blank.length === 0) return parse(Answers, drafts, path);
  throw new LmasError(
    `The feedback ${path} has no answer to ${blank.join(', ')}.`,
    'Set "accepted" to true or false, and give a "reason".',
  );
}

export function readDrafts({ files }: ReviewPorts, path: string): Draft[] {
  const { text } = files.read(path, SHAPE);
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw new LmasError(`The feedback ${path} is not JSON: ${explain(error)}.`, SHAPE);
  }
  return parse(z.array(Draft), json, path);
}

export function isBlank({ accepted, reason }: Draft): boolean {
  return accepted === null || reason.trim() === '';
}

export function blankAnswer({ id, title }: Finding): Draft {
  return { id, finding: title, accepted: null, reason: '' };
}

export function saveDrafts(review: OpenReview, drafts: Draft[]): void {
  review.ports.files.update(filesOf(review).feedback, () => `${JSON.stringify(drafts, null, 2)}\n`);
}

/** Writes a blank answer to each finding of the step. What the file held is kept in the step's folder. */
export function writeBlankAnswers(review: OpenReview, step: Step, findings: Finding[]): void {
  const { log, ports } = review;
  ports.files.update(filesOf(review).feedback, (earlier) => {
    if (earlier !== '') log.world.store.write(join(stepDir(log, step), 'replaced.feedback.json'), earlier);
    return `${JSON.stringify(findings.map(blankAnswer), null, 2)}\n`;
  });
}

/** A round of 0.1.0 wrote no skeleton, and neither did one that was killed just after its verdict. */
export function writeMissingSkeleton(review: OpenReview): void {
  const { log, ports } = review;
  const step = lastStep(log.state);
  const verdict = step?.kind === 'plan' || step?.kind === 'inspection' ? step.result?.response : undefined;
  if (verdict?.verdict === 'REVISE' && !log.isFinished && !ports.files.hash(filesOf(review).feedback))
    saveDrafts(review, verdict.findings.map(blankAnswer));
}

function parse<T>(schema: z.ZodType<T>, json: unknown, path: string): T {
  const parsed = schema.safeParse(json);
  if (parsed.success) return parsed.data;
  throw new LmasError(`The feedback ${path} has the wrong shape: ${describeIssues(parsed.error)}.`, SHAPE);
}
