import { closest } from 'fastest-levenshtein';
import * as z from 'zod';
import { LmasError } from '../../../../runtime/errors.ts';
import type { ModelChoice } from '../../../../runtime/ports/agent.ts';

export type ModelRef = { providerID: string; id: string; variant?: string };

/** Both versions call a model with no variant its `default` one. */
export const ModelRef: z.ZodType<ModelRef> = z
  .object({ providerID: z.string(), id: z.string(), variant: z.string().optional() })
  .transform((model) => ({ ...model, variant: model.variant === 'default' ? undefined : model.variant }));

/** `name` is `provider/model`. */
export type HostModel = { name: string; variants: string[]; isPriced: boolean };

export const Price = z
  .object({ input: z.number(), output: z.number() })
  .transform(({ input, output }) => input + output);

/** OpenCode takes any model's name, and fails only when the turn comes, which could be hours in. */
export function requireModel({ model = '', variant }: ModelChoice, offered: HostModel[]): HostModel {
  const found = offered.find(({ name }) => name === model);
  if (!found) {
    const names = offered.map(({ name }) => name);
    throw new LmasError(
      `OpenCode has no model ${model}.`,
      `Did you mean ${closest(model, names)}? See \`opencode models\`.`,
    );
  }
  if (variant === undefined || found.variants.includes(variant)) return found;
  const next = found.variants.length > 0 ? `Use one of ${found.variants.join(', ')}.` : 'Leave the variant out.';
  throw new LmasError(`The model ${model} has no variant "${variant}".`, next);
}

/** A model's id may hold slashes of its own. */
export function splitModel(model: string): ModelRef {
  const [providerID = '', ...rest] = model.split('/');
  return { providerID, id: rest.join('/') };
}

export function modelName({ providerID, id }: ModelRef): string {
  return `${providerID}/${id}`;
}
