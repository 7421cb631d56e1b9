import * as z from 'zod';
import type { HostSession, Profile } from '../shared/client.ts';
import { type HostModel, ModelRef, Price } from '../shared/models.ts';
import { Effect, type Rule } from '../shared/rights.ts';
import { RoleInMetadata } from '../shared/role.ts';
import { Totals } from '../shared/usage.ts';

// What lmas reads of OpenCode 1's records, converted to the forms that both versions share.

const Rules = z
  .array(z.object({ permission: z.string(), pattern: z.string(), action: Effect }))
  .transform((rules) =>
    rules.map(({ permission, pattern, action }): Rule => ({ tool: permission, pattern, effect: action })),
  )
  .default([]);

export const Session = z
  .object({
    id: z.string(),
    parentID: z.string().optional(),
    directory: z.string(),
    agent: z.string().optional(),
    model: ModelRef.optional(),
    permission: Rules,
    metadata: RoleInMetadata,
    ...Totals.shape,
  })
  .transform(
    ({ parentID, agent, permission, metadata, ...same }): HostSession => ({
      ...same,
      parent: parentID,
      profile: agent,
      rules: permission,
      role: metadata,
    }),
  );

export const Profiles = z.array(
  z
    .object({
      name: z.string(),
      mode: z.string(),
      hidden: z.boolean().nullish(),
      model: z.object({ providerID: z.string(), modelID: z.string() }).nullish(),
      variant: z.string().nullish(),
      permission: Rules,
    })
    .transform(
      ({ name, mode, hidden, model, variant, permission }): Profile => ({
        name,
        isPrimary: mode !== 'subagent' && !hidden,
        model: model ? { providerID: model.providerID, id: model.modelID, variant: variant ?? undefined } : undefined,
        rules: permission,
      }),
    ),
);

const Model = z.object({ cost: Price, variants: z.record(z.string(), z.unknown()).default({}) });

export const Models = z
  .object({ providers: z.array(z.object({ id: z.string(), models: z.record(z.string(), Model) })) })
  .transform(({ providers }) =>
    providers.flatMap(({ id, models }) =>
      Object.entries(models).map(
        ([name, { cost, variants }]): HostModel => ({
          name: `${id}/${name}`,
          variants: Object.keys(variants),
          isPriced: cost > 0,
        }),
      ),
    ),
  );

/** Idle sessions are left out. */
export const Statuses = z.record(z.string(), z.object({ type: z.string(), message: z.string().default('') }));

export const Requests = z.array(
  z.object({ id: z.string(), sessionID: z.string(), permission: z.string(), patterns: z.array(z.string()) }),
);

export function toHostRules(rules: Rule[]): object[] {
  return rules.map(({ tool, pattern, effect }) => ({ permission: tool, pattern, action: effect }));
}
