import * as z from 'zod';

/** The session to wake. Only the adapter that it names knows what `session` and `address` mean. */
export const Handoff = z.object({
  adapter: z.string(),
  session: z.string(),
  /** The folder that the session works in. */
  directory: z.string(),
  /** The liveness token of the process that the session was open in. While it lives, no other delivers the wake. */
  home: z.string().optional(),
  address: z.record(z.string(), z.string()).optional(),
});
export type Handoff = z.infer<typeof Handoff>;

export const AllowedCall = z.object({ action: z.enum(['status', 'cancel']), message: z.string() });
export type AllowedCall = z.infer<typeof AllowedCall>;

export const HandoffEvent = z.discriminatedUnion('type', [
  /** The agent used up the one look, or the one cancel, that a message from the person allows. */
  z.object({ type: z.literal('handoff.consulted'), ...AllowedCall.shape }),
  /** Keeping the session asleep paused something in the host, which the wake must resume. */
  z.object({ type: z.literal('handoff.suspended') }),
  z.object({ type: z.literal('handoff.released'), reason: z.string() }),
  z.object({ type: z.literal('wake.sending'), claim: z.string() }),
  z.object({ type: z.literal('wake.stored') }),
  z.object({ type: z.literal('wake.stranded'), reason: z.string(), retryAt: z.number() }),
  z.object({ type: z.literal('wake.delivered'), confirmed: z.boolean() }),
]);
export type HandoffEvent = z.infer<typeof HandoffEvent>;
