import * as z from 'zod';

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const PART = /(\d+(?:\.\d+)?)\s*(ms|[smhd])\s*/g;
const LONGEST_MS = 3650 * 86_400_000;

/** `90` (seconds), `500ms`, `45s`, `2h` or `1h 30m`, as milliseconds. */
export const Duration = z.union([z.string(), z.number()]).transform((input, context) => {
  const typed = String(input).trim().toLowerCase();
  const text = /^[\d.]+$/.test(typed) ? `${typed}s` : typed;
  const ms = [...text.matchAll(PART)].reduce(
    (sum, [, count, unit]) => sum + Number(count) * (UNIT_MS[unit ?? ''] ?? 0),
    0,
  );
  if (text !== '' && text.replace(PART, '') === '' && ms <= LONGEST_MS) return Math.round(ms);
  context.addIssue({ code: 'custom', message: 'Write a duration such as 45s, 10m, 2h or 1h30m, of at most 3650d.' });
  return z.NEVER;
});
