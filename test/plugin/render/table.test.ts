import { expect, test } from 'vitest';
import { fit } from '../../../plugin/render/table.ts';

test.each([
  ['abcd', 'abcd'],
  ['abcde', 'abc…'],
  ['漢字漢字', '漢…'],
  ['a👩‍👩‍👧bc', 'a👩‍👩‍👧…'],
])('%s in four columns is %s', (text, shown) => {
  expect(fit(text, 4)).toBe(shown);
});
