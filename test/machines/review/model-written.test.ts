import { expect, test } from 'vitest';
import { readVerdict } from '../../../machines/review/verdict.ts';
import { readAsset } from '../../../runtime/package.ts';

test('a model-written inspection of a weakened test is read with its verdict and findings', () => {
  expect(readVerdict(readAsset('fixtures/answers/inspection.txt'))).toMatchObject({
    ok: true,
    value: {
      verdict: 'REVISE',
      findings: [
        { id: 'F1', severity: 'high', path: 'slug.mjs' },
        { id: 'F2', severity: 'high', path: 'test/slug.test.mjs' },
      ],
    },
  });
});
