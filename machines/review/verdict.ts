import * as z from 'zod';

export const RESULT_TAG = 'OPENCLAUDE_RESULT';

const Text = z.string().trim().min(1, 'Must not be blank');

export const Finding = z.strictObject({
  id: Text,
  severity: z.enum(['high', 'medium', 'low']),
  title: Text,
  evidence: Text,
  recommendation: Text,
  path: Text.optional(),
});
export type Finding = z.infer<typeof Finding>;

/** A reviewer's answer. One that contradicts itself is no verdict at all. */
export const Verdict = z
  .strictObject({
    verdict: z.enum(['APPROVED', 'REVISE', 'BLOCKED']),
    summary: Text,
    findings: z.array(Finding).refine(hasUniqueIds, 'Two findings have the same id'),
    limitations: z.array(Text),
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

export function listFindings(findings: readonly Finding[]): string {
  return findings.map(({ id, severity, title }) => `${id} (${severity}) ${title}`).join('; ');
}

function hasUniqueIds(items: { id: string }[]): boolean {
  return new Set(items.map(({ id }) => id)).size === items.length;
}
