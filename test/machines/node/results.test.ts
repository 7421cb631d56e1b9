import { expect, test } from 'vitest';
import { readResult, TurnResult } from '../../../machines/node/results.ts';
import { readAsset } from '../../../runtime/package.ts';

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

test.each([
  ['word '.repeat(1000), /word \[…\]$/],
  ['x'.repeat(1e6), /x \[…\]$/],
  ['😀'.repeat(5000), /😀 \[…\]$/u],
])('a long summary is cut between words, and marked (%#)', (text, ending) => {
  const result = readResult('executor', [text], []);
  expect(result.summary).toMatch(ending);
  expect(result.summary.length).toBeLessThanOrEqual(4000);
  expect(TurnResult.parse(result)).toEqual(result);
});

test.each([
  ['executor', { status: 'Failed', summary: null }, { status: 'failed', summary: '' }],
  ['executor', { status: 'completed', summary: ['One.', 'Two.'] }, { status: 'done', summary: 'One.\nTwo.' }],
  ['light_review', { items: [{ n: '1', met: 'true' }] }, { items: [{ n: 1, met: true }] }],
  ['light_review', { items: [{ n: 1, met: 'False' }] }, { items: [{ n: 1, met: false }] }],
  ['deep_review', { findings: [{ severity: 'Critical', title: 'A' }] }, { findings: [{ severity: 'critical' }] }],
  ['deep_review', { findings: [{ severity: 'high', title: 'A' }] }, { findings: [{ severity: 'critical' }] }],
  ['deep_review', { findings: [{ severity: 'low', title: 'A' }] }, { findings: [{ severity: 'minor' }] }],
  ['root_cause', { cause: 'A', advice: 'null' }, { advice: null }],
])('%s answering %j has one clear meaning', (role, answer, meaning) => {
  expect(readResult(role, [block(answer)], ['A'])).toMatchObject(meaning);
});

test.each([
  ['Should I use Postgres or SQLite?', 'invalid'],
  ['I looked.\n\n**Which do you want?**\n\n1. Postgres\n2. SQLite', 'invalid'],
  ['May I drop the table? Tell me and I will go on.', 'invalid'],
  ['Why did it fail? A typo.\n\nFixed it.', 'work'],
  ['Replaced it with `a ? b : c`, as in https://example.com/?q=1.', 'work'],
])('with no block, %j is %s', (text, kind) => {
  expect(readResult('executor', [text], []).kind).toBe(kind);
});

test('a critical finding or an unmet item anywhere in the turn counts', () => {
  const critical = block({ findings: [{ severity: 'critical', title: 'Data loss' }] });
  for (const later of [block({ findings: [] }), critical, '<LMAS_RESULT>{"findings": [']) {
    expect(readResult('deep_review', [critical, later], []).findings).toMatchObject([{ title: 'Data loss' }]);
  }
  const texts = [block({ items: [{ n: 2, met: false }] }), items(1, 2)];
  expect(readResult('light_review', texts, ['A', 'B']).items.map(({ met }) => met)).toEqual([true, false]);
});

test('an answer that was cut off is never a pass', () => {
  const whole = block({ findings: [{ severity: 'minor', title: 'A' }] });
  for (let length = 0; length < whole.indexOf('</'); length += 1) {
    for (const end of ['', '</LMAS_RESULT>']) {
      expect(readResult('deep_review', [whole.slice(0, length) + end], []).kind).toBe('invalid');
    }
  }
  expect(readResult('deep_review', [whole], [], { isCutOff: true }).kind).toBe('invalid');
  expect(readResult('executor', ['I will now'], [], { isCutOff: true }).kind).toBe('invalid');
});

test("the prompt's example is no answer, and hides none", () => {
  const example = block({ findings: [{ severity: 'critical', title: 'One line.' }] });
  const prompt = `If all is well:\n${block({ findings: [] })}\nOtherwise:\n${example}`;
  expect(readResult('deep_review', [example], [], { prompt }).problem).toContain('repeats the example');
  expect(readResult('deep_review', [block({ findings: [] }), example], [], { prompt }).findings).toEqual([]);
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
  ['light_review', block({ items: [1, 2].map((n) => ({ n, met: 'partly' })) })],
  ['deep_review', block({})],
  ['deep_review', block({ findings: [{ severity: 'medium', title: 'Data loss' }] })],
  ['root_cause', block({ advice: 'Try again.' })],
  ['executor', block({ status: 'partial' })],
])('%s answering %s is invalid', (role, text) => {
  expect(readResult(role, [text], ['A', 'B']).kind).toBe('invalid');
});

// A model wrote these answers to the shipped prompts.
test.each([
  ['executor', 'concerns', { kind: 'work', status: 'done', summary: expect.stringContaining('restored the test') }],
  ['deep_review', 'deep-review', { kind: 'findings', findings: [{ severity: 'critical' }, { severity: 'critical' }] }],
  ['root_cause', 'root-cause', { kind: 'diagnosis', advice: null }],
])('a model-written answer of the %s is read', (role, name, expected) => {
  expect(readResult(role, [readAsset(`fixtures/answers/loop-${name}.txt`)], [])).toMatchObject(expected);
});

test('an objection counts though the item beside it is malformed', () => {
  const findings = [
    { severity: 'critical', title: 'Injection' },
    { severity: 'medium', title: 'Naming' },
  ];
  expect(readResult('deep_review', [block({ findings }), block({ findings: [] })], [])).toMatchObject({
    findings: [{ title: 'Injection' }],
  });
  const doubts = block({
    items: [
      { n: 1, met: false },
      { n: 2, met: 'partly' },
    ],
  });
  expect(readResult('light_review', [doubts, items(1, 2)], ['A', 'B'])).toMatchObject({
    items: [{ met: false }, { met: true }],
  });
});
