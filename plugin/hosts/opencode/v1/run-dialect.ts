import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { parseJson } from '../../../../runtime/json.ts';
import { userStateDir } from '../../../../runtime/package.ts';
import { Part, type RunDialect } from '../shared/run-dialect.ts';
import { Tokens } from '../shared/usage.ts';

const Created = z.object({ created: z.number() });
const Model = z.object({ variants: z.record(z.string(), z.unknown()).default({}) });

const Assistant = z.object({
  info: z.object({
    role: z.literal('assistant'),
    time: Created,
    agent: z.string(),
    providerID: z.string(),
    modelID: z.string(),
    variant: z.string().optional(),
    summary: z.boolean().optional(),
    tokens: Tokens,
    cost: z.number(),
  }),
  parts: z.array(Part),
});

export const runDialect1: RunDialect = {
  // 1.19 imports the plugins that these name or hold despite both --pure and OPENCODE_DISABLE_PROJECT_CONFIG.
  safeFolder(root): string {
    if (!['.opencode', 'opencode.json', 'opencode.jsonc'].some((name) => existsSync(join(root, name)))) return root;
    const empty = join(userStateDir(), 'empty');
    mkdirSync(empty, { recursive: true, mode: 0o700 });
    return realpathSync(empty);
  },
  async models(call): Promise<Map<string, string[]>> {
    // Each name is on a line of its own, followed by indented JSON.
    const listed = (await call('models', '--verbose')).matchAll(/^(\S+\/.+)\n(\{\n[\s\S]*?\n\})$/gm);
    return new Map(
      [...listed].map(([, name = '', json]) => [name, Object.keys(parseJson(Model, json)?.variants ?? {})]),
    );
  },
  serverOptions: {},
  prepare: async (_call, { resume }): Promise<string | undefined> => resume?.id,
  // A resumed session forgets its variant, so it is named every time.
  runFlags: ({ model, variant }) => [...(model ? ['--model', model] : []), ...(variant ? ['--variant', variant] : [])],
  // With plugins, it would first wait for their dependencies: a minute, if the turn exited while installing them.
  exportArgs: (session) => ['export', '--pure', session],
  Transcript: z
    .object({
      info: z.object({ id: z.string(), directory: z.string(), time: Created }),
      messages: z.array(z.union([Assistant, z.object({ info: z.object({ role: z.literal('user') }) })])),
    })
    .transform(({ info, messages }) => ({
      id: info.id,
      createdAt: info.time.created,
      directory: info.directory,
      replies: messages
        .filter((message) => 'parts' in message)
        // The summary that a compaction writes may quote an earlier verdict.
        .filter(({ info }) => !info.summary)
        .map(({ info: { time, agent, providerID, modelID, variant, tokens, cost }, parts }) => ({
          ...{ agent, variant, parts, tokens, cost },
          createdAt: time.created,
          model: `${providerID}/${modelID}`,
        })),
    })),
};
