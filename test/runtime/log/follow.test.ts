import { expect, test } from 'vitest';
import { waitUntil } from '../../../runtime/log/follow.ts';

test.each([
  [0, 'there', 0],
  [25, 'there', 30],
  [50, 'there', 50],
  [51, undefined, 50],
])('a wait of 50 ms for what comes at %i ms gives %s at %i ms', async (comesAt, result, endsAt) => {
  let now = 0;
  const clock = {
    now: () => now,
    async sleep(ms) {
      now += ms;
    },
  };
  expect(await waitUntil(clock, () => now >= comesAt && 'there', { pollMs: 10, limitMs: 50 })).toBe(result);
  expect(now).toBe(endsAt);
});
