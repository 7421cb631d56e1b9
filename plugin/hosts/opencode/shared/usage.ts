import * as z from 'zod';

const Tokens = z
  .object({
    input: z.number(),
    output: z.number(),
    reasoning: z.number(),
    cache: z.object({ read: z.number(), write: z.number() }),
  })
  .transform(({ input, output, reasoning, cache }) => input + output + reasoning + cache.read + cache.write);

/** The running totals in a session's record, which are the same on both versions. */
export const Totals = z.object({ tokens: Tokens.default(0), cost: z.number().default(0) });
