import * as z from 'zod';
import type { HostSession, Profile } from '../shared/client.ts';
import { type HostModel, ModelRef, Price } from '../shared/models.ts';
import { RuleList } from '../shared/project-rules.ts';
import type { Rule } from '../shared/rights.ts';
import { RoleInMetadata } from '../shared/role.ts';
import { ApiError } from '../shared/server-api.ts';
import { Totals } from '../shared/usage.ts';

// What lmas reads of OpenCode 2's records, converted to the forms that both versions share.

const RENAMED_TOOLS: Record<string, string> = { bash: 'shell', task: 'subagent' };

export const Session = z
  .object({
    id: z.string(),
    parentID: z.string().optional(),
    location: z.object({ directory: z.string() }),
    agent: z.string().optional(),
    model: ModelRef.optional(),
    permissions: RuleList.default([]),
    metadata: RoleInMetadata,
    ...Totals.shape,
  })
  .transform(
    ({ parentID, location, agent, permissions, metadata, ...same }): HostSession => ({
      ...same,
      parent: parentID,
      directory: location.directory,
      profile: agent,
      rules: permissions,
      role: metadata,
    }),
  );

/** Of a session's record. */
export const IsBusy = z
  .object({ time: z.object({ busy: z.number().default(0), idle: z.number().default(0) }) })
  .transform(({ time }) => time.busy > time.idle);

export const Agent = z
  .object({
    id: z.string(),
    mode: z.string(),
    hidden: z.boolean(),
    model: ModelRef.optional(),
    permissions: RuleList.default([]),
  })
  .transform(
    ({ id, mode, hidden, model, permissions }): Profile => ({
      name: id,
      isPrimary: mode !== 'subagent' && !hidden,
      model,
      rules: permissions,
    }),
  );

export const Model = z
  .object({
    providerID: z.string(),
    id: z.string(),
    variants: z.array(z.object({ id: z.string() })),
    cost: z.array(Price),
  })
  .transform(
    ({ providerID, id, variants, cost }): HostModel => ({
      name: `${providerID}/${id}`,
      variants: variants.map((variant) => variant.id),
      isPriced: cost.some((price) => price > 0),
    }),
  );

export const Requests = z.array(z.object({ id: z.string(), action: z.string(), resources: z.array(z.string()) }));

/** The items of an answer that comes as `{ data: [...] }`. */
export function listOf<Item>(item: z.ZodType<Item>, answer: unknown): Item[] {
  return z.object({ data: z.array(item) }).parse(answer).data;
}

export function toHostRules(rules: Rule[]): object[] {
  return rules.map(({ tool, pattern, effect }) => ({ action: RENAMED_TOOLS[tool] ?? tool, resource: pattern, effect }));
}

export function isMissingSession(error: unknown): boolean {
  return error instanceof ApiError
    ? error.status === 404
    : (error as { _tag?: string })._tag === 'Session.NotFoundError';
}
