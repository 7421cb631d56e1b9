import * as z from 'zod';
import type { Usage } from '../../../../machines/node/events.ts';
import { addUsage, NO_USAGE } from '../../../../machines/node/history.ts';

export const Tokens = z
  .object({
    input: z.number(),
    output: z.number(),
    reasoning: z.number(),
    cache: z.object({ read: z.number(), write: z.number() }),
  })
  .transform(({ input, output, reasoning, cache }) => input + output + reasoning + cache.read + cache.write);

/** The running totals in a session's record, which are the same on both versions. */
export const Totals = z.object({ tokens: Tokens.default(0), cost: z.number().default(0) });

export function totalUsage(sessions: readonly Usage[]): Usage {
  return sessions.reduce(addUsage, NO_USAGE);
}

/** A session and its subagents' sessions, at any depth. */
export async function family<Session extends { id: string }>(
  session: Session,
  childrenOf: (id: string) => Promise<Session[]>,
): Promise<Session[]> {
  const branches = await Promise.all((await childrenOf(session.id)).map((child) => family(child, childrenOf)));
  return [session, ...branches.flat()];
}
