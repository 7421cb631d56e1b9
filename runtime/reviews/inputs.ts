import { LmasError } from '../errors.ts';
import type { Document, ReviewPorts } from './ports.ts';
import { frozenCopy, type ReviewLog } from './store.ts';

export function readPlan({ files }: ReviewPorts, path: string): Document {
  const plan = files.read(path, 'Write the plan first, or name another with --plan FILE.');
  if (plan.text.trim() === '') throw new LmasError(`The plan ${path} is empty.`, 'Write it first.');
  return plan;
}

/** Keeps the text that a hash in the log stands for. */
export function freeze(log: ReviewLog, kind: 'plan' | 'graph', { text, hash }: Document): void {
  log.world.store.write(frozenCopy(log, kind, hash), text, { durable: true });
}

export function frozenPlan(log: ReviewLog, hash: string): string {
  const path = frozenCopy(log, 'plan', hash);
  const text = log.world.store.read(path)?.toString();
  if (text === undefined) throw new LmasError(`The review's copy of the plan, ${path}, is gone.`, 'Try again.');
  return text;
}
