import * as z from 'zod';
import type { SessionDefaults } from '../../../../machines/loop/events.ts';
import type { Rule } from '../shared/rights.ts';
import type { Api } from '../shared/server-api.ts';
import { Totals } from '../shared/usage.ts';
import { sessionPath } from './messages.ts';

export const Rules = z
  .array(z.object({ permission: z.string(), pattern: z.string(), action: z.enum(['allow', 'ask', 'deny']) }))
  .transform((rules) =>
    rules.map(({ permission, pattern, action }): Rule => ({ tool: permission, pattern, effect: action })),
  );

export const Session = z.object({
  id: z.string(),
  directory: z.string(),
  agent: z.string().optional(),
  model: z.object({ providerID: z.string(), id: z.string(), variant: z.string().optional() }).optional(),
  permission: Rules.default([]),
  ...Totals.shape,
});
export type Session = z.infer<typeof Session>;

const Statuses = z.record(z.string(), z.object({ type: z.string(), message: z.string().default('') }));
export type Statuses = z.infer<typeof Statuses>;

export async function readSession(api: Api, id: string): Promise<Session> {
  return Session.parse(await api('GET', sessionPath(id)));
}

/** Idle sessions are left out. */
export async function readStatuses(api: Api): Promise<Statuses> {
  return Statuses.parse(await api('GET', '/session/status'));
}

export function speakerIn({ agent, model }: Session): SessionDefaults | undefined {
  if (!agent || !model) return undefined;
  const variant = model.variant === 'default' ? undefined : model.variant;
  return { agent, model: { provider: model.providerID, model: model.id }, variant };
}

/** A prompt that leaves these out resets its session to the default agent, which may have more rights. */
export function speakingAs(session: Session): object {
  const { agent, model, variant } = speakerIn(session) ?? {};
  return { agent, variant, model: model && { providerID: model.provider, modelID: model.model } };
}

/** Adds a message that the person sees and the model never does. The session must be idle. */
export async function postNote(api: Api, id: string, text: string): Promise<void> {
  const speaker = speakingAs(await readSession(api, id));
  await api('POST', `${sessionPath(id)}/message`, {
    ...speaker,
    noReply: true,
    parts: [{ type: 'text', text, ignored: true }],
  });
}
