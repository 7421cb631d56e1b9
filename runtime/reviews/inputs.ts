import { readFileSync, statSync } from 'node:fs';
import { describeIssues } from '../../machines/result-block.ts';
import { Answers } from '../../machines/review/verdict.ts';
import { explain, ifPresent, LmasError } from '../errors.ts';
import { sha256 } from '../hash.ts';
import { writePrivate } from '../system/files.ts';
import { type Document, readInput } from '../system/input.ts';
import { frozenCopy, type ReviewLog } from './store.ts';

const LARGEST_MB = 2;

/** The hash of a plan or a graph, or undefined if there is no such file. */
export function hashFile(path: string): string | undefined {
  return ifPresent(() => statSync(path))?.isFile() ? sha256(readFileSync(path)) : undefined;
}

export function readPlan(path: string): Document {
  const ifMissing = 'Write the plan first, or name another with --plan FILE.';
  const plan = readInput(path, path, { largestMb: LARGEST_MB, ifMissing });
  if (plan.text.trim() === '') throw new LmasError(`The plan ${path} is empty.`, 'Write it first.');
  return plan;
}

/** Keeps the text that a hash in the log stands for. */
export function freeze(log: ReviewLog, kind: 'plan' | 'graph', { text, hash }: Document): void {
  writePrivate(frozenCopy(log, kind, hash), text, { durable: true });
}

export function readAnswers(path: string): Answers {
  const shape = 'Write a JSON list with {"id": "F1", "accepted": true, "reason": "…"} for each finding.';
  const { text } = readInput(path, path, { largestMb: LARGEST_MB, ifMissing: shape });
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw new LmasError(`The feedback ${path} is not JSON: ${explain(error)}.`, shape);
  }
  const parsed = Answers.safeParse(json);
  if (parsed.success) return parsed.data;
  throw new LmasError(`The feedback ${path} has the wrong shape: ${describeIssues(parsed.error)}.`, shape);
}
