import { expect, test } from 'vitest';
import { readResult } from '../../../machines/node/results.ts';

const block = (value) => `<LMAS_RESULT>${JSON.stringify(value)}</LMAS_RESULT>`;
const items = (...numbers) => block({ items: numbers.map((n) => ({ n, met: true })) });

test("with no block, an executor's last text is its summary", () => {
  expect(readResult('executor', ['Looking.', 'Wrote it.'], [])).toEqual({
    kind: 'work',
    status: 'done',
    summary: 'Wrote it.',
  });
});

test('the last block of the turn counts, and unknown keys are dropped', () => {
  const texts = [block({ status: 'done' }), block({ status: 'blocked', summary: 'Which?', mood: 'calm' })];
  expect(readResult('executor', texts, [])).toEqual({ kind: 'work', status: 'blocked', summary: 'Which?' });
});

test('a summary is cut to a length that later prompts can carry', () => {
  expect(readResult('executor', ['x'.repeat(1e6)], []).summary).toHaveLength(4000);
});

test('checklist items may come in any order', () => {
  expect(readResult('light_review', [items(2, 1)], ['A', 'B'])).toMatchObject({ items: [{ n: 1 }, { n: 2 }] });
});

test.each([
  ['light_review', 'All good!'],
  ['light_review', items()],
  ['light_review', items(1)],
  ['light_review', items(1, 1)],
  ['light_review', items(1, 2, 3)],
  ['light_review', block({ items: [1, 2].map((n) => ({ n, met: 'false' })) })],
  ['deep_review', block({})],
  ['deep_review', block({ findings: [{ severity: 'high', title: 'Data loss' }] })],
  ['root_cause', block({ advice: 'Try again.' })],
  ['executor', block({ status: 'finished' })],
])('%s answering %s is invalid', (role, text) => {
  expect(readResult(role, [text], ['A', 'B']).kind).toBe('invalid');
});
