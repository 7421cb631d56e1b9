import { expect, test } from 'vitest';
import { Duration } from '../../machines/duration.ts';

test.each([
  ['90', 90_000],
  [90, 90_000],
  ['500ms', 500],
  ['1.5h', 5_400_000],
  [' 1H 30m ', 5_400_000],
  ['2 d', 172_800_000],
])('%j is %d ms', (typed, ms) => {
  expect(Duration.parse(typed)).toBe(ms);
});

test.each(['', 'soon', '-5s', '2x', '1h30', '1.2.3', '99999d'])('%j is refused with an example', (typed) => {
  expect(Duration.safeParse(typed).error?.issues[0].message).toContain('such as 45s');
});
