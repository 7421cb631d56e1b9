import { expect, test } from 'vitest';
import { finding, verdict } from '../../../fixtures/model/verdicts.ts';
import { RESULT_TAG, readVerdict as read } from '../../../machines/review/verdict.ts';
import { renderAsset } from '../../../runtime/template.ts';

test('words with one clear meaning get it', () => {
  const findings = [finding(1, { severity: 'Critical', path: null, line: 3 })];
  expect(read(verdict('revise', { findings, limitations: undefined })).value).toEqual({
    verdict: 'REVISE',
    summary: 'It is revise.',
    findings: [{ ...finding(1), id: '1' }],
    limitations: [],
  });
});

test('a high finding is not undone by a later approval in the same turn', () => {
  expect(read(verdict('REVISE') + verdict('APPROVED')).value.verdict).toBe('REVISE');
});

test('APPROVED may have low findings', () => {
  expect(read(verdict('APPROVED', { findings: [finding('F1', { severity: 'low' })] })).ok).toBe(true);
});

test.each([
  ['has no <OPENCLAUDE_RESULT> block', 'APPROVED. Looks good to me.'],
  ['APPROVED cannot have', verdict('APPROVED', { findings: [finding('F1', { severity: 'medium' })] })],
  ['REVISE needs a finding', verdict('REVISE', { findings: [] })],
  ['BLOCKED needs a limitation', verdict('BLOCKED', { limitations: [] })],
  ['the same id', verdict('REVISE', { findings: [finding('F1'), finding('F1')] })],
  ['summary: Must not be blank', verdict('APPROVED', { summary: ' ' })],
  ['Unrecognized key', verdict('APPROVED', { score: 10 })],
  ['verdict: Invalid option', renderAsset('runtime/reviews/prompts/answer-format.md', { tag: RESULT_TAG })],
])('no verdict: %s', (problem, answer) => {
  expect(read(answer).problem).toContain(problem);
});

test('an approval does not count after a malformed block with a high finding', () => {
  const answer = [[{ severity: 'high', title: 'Injection' }], []]
    .map(
      (findings) =>
        `<OPENCLAUDE_RESULT>${JSON.stringify({ verdict: 'APPROVED', summary: 'Fine.', findings })}</OPENCLAUDE_RESULT>`,
    )
    .join('\n');
  expect(read(answer)).toMatchObject({ ok: false, problem: expect.stringContaining('high finding') });
});
