import { join } from 'node:path';
import * as z from 'zod';
import { JsonConfig } from '../../../setup/json-config.ts';
import { Effect, type Rule } from './rights.ts';

const FILES = ['opencode.json', 'opencode.jsonc', '.opencode/opencode.json', '.opencode/opencode.jsonc'];

const everyName = Effect.transform((effect): Record<string, Rule['effect']> => ({ '*': effect }));

/** OpenCode 1's `permission`, which OpenCode 2 reads too. */
const ByTool = z
  .union([everyName, z.looseObject({})])
  .pipe(z.record(z.string(), z.union([everyName, z.record(z.string(), Effect)]).catch({})))
  .transform((tools) =>
    Object.entries(tools).flatMap(([tool, patterns]) =>
      Object.entries(patterns).map(([pattern, effect]): Rule => ({ tool, pattern, effect })),
    ),
  );

/** OpenCode 2's `permissions`. */
export const RuleList = z
  .array(z.object({ action: z.string(), resource: z.string(), effect: Effect }))
  .transform((rules) =>
    rules.map(({ action, resource, effect }): Rule => ({ tool: action, pattern: resource, effect })),
  );

/** The rules that a project's own configuration has for a profile, read with none of that configuration loaded. */
export function readProjectRules(root: string, profile: string): Rule[] {
  const configs = FILES.map((name) => new JsonConfig(join(root, name)));
  return [[], ['agent', profile], ['agents', profile]].flatMap((place) =>
    configs.flatMap((config) => [
      ...ByTool.catch([]).parse(config.get(...place, 'permission')),
      ...RuleList.catch([]).parse(config.get(...place, 'permissions')),
    ]),
  );
}
