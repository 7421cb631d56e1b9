import { LmasError } from '../../../../runtime/errors.ts';

const LISTED_MODELS = 8;

/** OpenCode takes any model's name, and fails only when the turn comes, which could be hours in. */
export function requireModel(model: string | undefined, offered: string[]): void {
  if (model === undefined || offered.includes(model)) return;
  const siblings = offered.filter((name) => name.startsWith(`${splitModel(model).providerID}/`));
  const examples = (siblings.length > 0 ? siblings : offered).slice(0, LISTED_MODELS);
  throw new LmasError(
    `The host has no model ${model}.`,
    `Correct the graph or the plugin's options. Its models include ${examples.join(', ')}.`,
  );
}

/** A model's id may hold slashes of its own. */
export function splitModel(model: string): { providerID: string; id: string } {
  const [providerID = '', ...rest] = model.split('/');
  return { providerID, id: rest.join('/') };
}
