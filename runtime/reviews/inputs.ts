import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { describeIssues } from '../../machines/result-block.ts';
import { Answers } from '../../machines/review/verdict.ts';
import { explain, LmasError } from '../errors.ts';
import { ifPresent, writePrivate } from '../files.ts';
import { frozenCopy, type ReviewLog } from './shelf.ts';

const LARGEST_BYTES = 2 * 1024 * 1024;

export type Document = { text: string; hash: string };

export function sha256(content: string | Buffer): string {
  return createHash('sha256').update(content).digest('hex');
}

/** The hash of a plan or a graph, or undefined if there is no such file. */
export function hashFile(path: string): string | undefined {
  return ifPresent(() => statSync(path))?.isFile() ? sha256(readFileSync(path)) : undefined;
}

export function readPlan(path: string): Document {
  const plan = readDocument(path, 'plan', 'Write it first, or name another with --plan FILE.');
  if (plan.text.trim() === '') throw new LmasError(`The plan ${path} is empty.`, 'Write it first.');
  return plan;
}

/** Keeps the text that a hash in the log stands for. */
export function freeze(log: ReviewLog, kind: 'plan' | 'graph', { text, hash }: Document): void {
  writePrivate(frozenCopy(log, kind, hash), text, { durable: true });
}

export function readAnswers(path: string): Answers {
  const shape = 'Write a JSON list with {"id": "F1", "accepted": true, "reason": "…"} for each finding.';
  const { text } = readDocument(path, 'feedback', shape);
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

function readDocument(path: string, name: string, ifMissing: string): Document {
  const stats = ifPresent(() => statSync(path));
  if (!stats?.isFile()) throw new LmasError(`There is no ${name} file ${path}.`, ifMissing);
  if (stats.size > LARGEST_BYTES) throw new LmasError(`The ${name} ${path} is over 2 MB.`, 'Shorten or split it.');
  const bytes = readFileSync(path);
  if (bytes.includes(0) || !isUtf8(bytes))
    throw new LmasError(`The ${name} ${path} is not UTF-8 text.`, 'Save it as UTF-8.');
  return { text: new TextDecoder().decode(bytes), hash: sha256(bytes) };
}
