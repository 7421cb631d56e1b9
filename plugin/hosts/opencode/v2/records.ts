import * as z from 'zod';
import type { Rule } from '../shared/rights.ts';
import { Totals } from '../shared/usage.ts';

// What a loop reads of the host's sessions, agents and permission requests.

const Rules = z
  .array(z.object({ action: z.string(), resource: z.string(), effect: z.enum(['allow', 'ask', 'deny']) }))
  .transform((rules) =>
    rules.map(({ action, resource, effect }): Rule => ({ tool: action, pattern: resource, effect })),
  )
  .default([]);
export const ModelRef = z.object({ providerID: z.string(), id: z.string(), variant: z.string().optional() });
export const Session = z.object({
  id: z.string(),
  parentID: z.string().optional(),
  agent: z.string().optional(),
  model: ModelRef.optional(),
  permissions: Rules,
  time: z.object({ busy: z.number().default(0), idle: z.number().default(0) }),
  ...Totals.shape,
});
export type Session = z.infer<typeof Session>;
export const Agent = z.object({
  id: z.string(),
  mode: z.string(),
  hidden: z.boolean(),
  model: ModelRef.optional(),
  permissions: Rules,
});
export const Requests = z.array(z.object({ id: z.string(), action: z.string(), resources: z.array(z.string()) }));

/** The items of an answer that comes as `{ data: [...] }`. */
export function listOf<Item>(item: z.ZodType<Item>, answer: unknown): Item[] {
  return z.object({ data: z.array(item) }).parse(answer).data;
}
