import { customAlphabet } from 'nanoid';
import * as z from 'zod';
import { Part, type RunDialect } from '../shared/run-dialect.ts';
import { Tokens } from '../shared/usage.ts';

const RENAMED_TOOLS: Record<string, string> = { bash: 'shell', task: 'subagent' };
const sessionSuffix = customAlphabet('0123456789abcdefghijklmnopqrstuvwxyz', 22);

const Created = z.object({ created: z.number() });

const Models = z.object({
  data: z.array(
    z.object({ id: z.string(), providerID: z.string(), variants: z.array(z.object({ id: z.string() })).default([]) }),
  ),
});

const Assistant = z.object({
  type: z.literal('assistant'),
  time: Created,
  agent: z.string(),
  model: z.object({ providerID: z.string(), id: z.string(), variant: z.string().optional() }),
  content: z.array(Part),
  tokens: Tokens.default(0),
  cost: z.number().default(0),
});

// Every command is --standalone, because a running service ignores the caller's environment.
export const runDialect2: RunDialect = {
  safeFolder: (root) => root,
  async models(call): Promise<Map<string, string[]>> {
    const { data } = Models.parse(JSON.parse(await call('api', '--standalone', 'get', '/api/model')));
    return new Map(data.map(({ providerID, id, variants }) => [`${providerID}/${id}`, variants.map(({ id }) => id)]));
  },
  serverOptions: { codemode: false },
  // A service that starts may take the turn over, without our configuration, so the rules go on the session itself.
  // The update also fails for a session that is gone, which `run` would silently create anew.
  async prepare(call, { project, title, resume }, agent, rules): Promise<string> {
    const permissions = rules.map(({ tool, pattern: resource, effect }) => ({
      action: RENAMED_TOOLS[tool] ?? tool,
      resource,
      effect,
    }));
    const id = resume?.id ?? `ses_${sessionSuffix()}`;
    const [method, path, body] = resume
      ? ['patch', `/api/session/${id}`, { permissions }]
      : ['post', '/api/session', { id, title, agent, permissions, location: { directory: project.root } }];
    await call('api', '--standalone', method, path, '--data', JSON.stringify(body));
    return id;
  },
  runFlags: ({ model, variant }) => [
    '--standalone',
    ...(model ? ['--model', variant ? `${model}#${variant}` : model] : []),
  ],
  exportArgs: (session) => ['session', 'export', '--standalone', session],
  Transcript: z
    .object({
      info: z.object({
        id: z.string(),
        time: Created,
        outcome: z.string().optional(),
        location: z.object({ directory: z.string() }),
      }),
      messages: z.array(z.union([Assistant, z.object({ type: z.string().refine((type) => type !== 'assistant') })])),
    })
    .transform(({ info, messages }) => ({
      id: info.id,
      createdAt: info.time.created,
      directory: info.location.directory,
      outcome: info.outcome,
      replies: messages
        .filter((message) => 'content' in message)
        .map(({ time, agent, model, content, tokens, cost }) => ({
          ...{ agent, tokens, cost },
          createdAt: time.created,
          model: `${model.providerID}/${model.id}`,
          variant: model.variant === 'default' ? undefined : model.variant,
          parts: content,
        })),
    })),
};
