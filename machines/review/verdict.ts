import * as z from 'zod';
import { type AnswerContext, itemsOfEveryBlock, parseResultBlocks, type ResultBlock } from '../result-block.ts';
import { LooseText, oneOf } from '../spellings.ts';

export const RESULT_TAG = 'OPENCLAUDE_RESULT';

const Text = LooseText.refine((text) => text !== '', 'Must not be blank');

export const Finding = z.object({
  id: Text,
  severity: oneOf({
    high: ['critical', 'blocker', 'blocking', 'severe', 'fatal'],
    medium: ['moderate'],
    low: ['minor', 'nit', 'info', 'trivial', 'suggestion'],
  }),
  title: Text,
  evidence: Text,
  recommendation: Text,
  path: z.preprocess((path) => path || undefined, Text.optional()).optional(),
});
export type Finding = z.infer<typeof Finding>;

/** A reviewer's answer. One that contradicts itself is no verdict at all. */
export const Verdict = z
  .strictObject({
    verdict: oneOf({ APPROVED: ['approve'], REVISE: [], BLOCKED: [] }),
    summary: Text,
    findings: z.array(Finding).refine(hasUniqueIds, 'Two findings have the same id'),
    limitations: z.array(Text).default([]),
    coverage: z.array(Text).optional(),
  })
  .refine(
    ({ verdict, findings }) => verdict !== 'APPROVED' || findings.every(({ severity }) => severity === 'low'),
    'APPROVED cannot have a high or medium finding',
  )
  .refine(({ verdict, findings }) => verdict !== 'REVISE' || findings.length > 0, 'REVISE needs a finding')
  .refine(({ verdict, limitations }) => verdict !== 'BLOCKED' || limitations.length > 0, 'BLOCKED needs a limitation');
export type Verdict = z.infer<typeof Verdict>;

/** The author's answers to a round's findings. */
export const Answers = z
  .array(z.object({ id: Text, accepted: z.boolean(), reason: Text }))
  .refine(hasUniqueIds, 'A finding is answered twice');
export type Answers = z.infer<typeof Answers>;

/** The verdict of a reviewer's turn. A block with a high finding stands, whatever a later block says. */
export function readVerdict(answer: string, context: AnswerContext = {}): ResultBlock<Verdict> {
  const { last, values } = parseResultBlocks(answer, RESULT_TAG, Verdict, context);
  const objection = values.findLast(({ findings }) => findings.some(({ severity }) => severity === 'high'));
  if (objection) return { ok: true, value: objection };
  const findings = itemsOfEveryBlock(answer, RESULT_TAG, 'findings', Finding.pick({ severity: true }), context);
  if (!last.ok || findings.every(({ severity }) => severity !== 'high')) return last;
  return {
    ok: false,
    isMissing: false,
    problem: 'An earlier block has a high finding, and the wrong shape. Give one block.',
  };
}

export function listFindings(findings: readonly Finding[]): string {
  return findings.map(({ id, severity, title }) => `${id} (${severity}) ${title}`).join('; ');
}

function hasUniqueIds(items: { id: string }[]): boolean {
  return new Set(items.map(({ id }) => id)).size === items.length;
}
