import { closest } from 'fastest-levenshtein';
import * as z from 'zod';
import { LmasError } from '../../../runtime/errors.ts';
import type { ModelChoice } from '../../../runtime/ports/agent.ts';
import type { Project } from '../../../runtime/ports/project.ts';
import { roleEnvironment } from '../shared/headless/environment.ts';
import { awaitStart } from '../shared/headless/start.ts';
import { readConfig } from './config.ts';
import { requireSandbox, trySandbox } from './sandbox.ts';
import { CodexServer } from './server.ts';

const Account = z.object({ account: z.unknown(), requiresOpenaiAuth: z.boolean() });
const Models = z.object({
  data: z.array(
    z.object({
      model: z.string(),
      isDefault: z.boolean(),
      supportedReasoningEfforts: z.array(z.object({ reasoningEffort: z.string() })),
    }),
  ),
});

/** Codex reports tokens and no cost. */
export async function checkCodex(
  project: Project,
  choice: ModelChoice,
  use?: { reviews: boolean },
): Promise<{ isPriced: boolean }> {
  const server = new CodexServer(project.root, roleEnvironment(project));
  // Begun now, so that the first session need not wait for it.
  void trySandbox();
  const result = await awaitStart({ title: 'Codex' }, server.child, ask(server, project, choice));
  void server.child.stop();
  if (use?.reviews) await requireSandbox('read');
  return result;
}

async function ask(server: CodexServer, { root }: Project, choice: ModelChoice): Promise<{ isPriced: boolean }> {
  await server.initialize();
  const [config, login] = await Promise.all([readConfig(server, root), server.request('account/read')]);
  const { account, requiresOpenaiAuth } = Account.parse(login);
  if (requiresOpenaiAuth && !account) throw new LmasError('Codex is not logged in.', 'Run `codex login`.');
  const provider = config.model_provider ?? 'openai';
  const key = config.model_providers?.[provider]?.env_key;
  if (key && !process.env[key]) throw new LmasError(`Codex's provider ${provider} has no key.`, `Set ${key}.`);
  // The catalogue holds only OpenAI's models, so it says nothing of another provider's.
  if (provider === 'openai' && !config.openai_base_url && (choice.model || choice.variant)) {
    const { data } = Models.parse(await server.request('model/list', { includeHidden: true, limit: 1000 }));
    requireModel(data, choice, config.model);
  }
  return { isPriced: false };
}

function requireModel(
  catalogue: z.infer<typeof Models>['data'],
  { model, variant }: ModelChoice,
  usual?: string | null,
): void {
  const name = model ? ownName(model) : usual;
  const entry = catalogue.find((known) => (name ? known.model === name : known.isDefault));
  if (!entry && name && name !== usual) {
    const guess = closest(
      name,
      catalogue.map((known) => known.model),
    );
    throw new LmasError(
      `Codex has no model "${model}".`,
      `Did you mean ${guess}? Its /model command lists the others.`,
    );
  }
  const efforts = entry?.supportedReasoningEfforts.map(({ reasoningEffort }) => reasoningEffort);
  if (variant && efforts && !efforts.includes(variant)) {
    throw new LmasError(`${entry?.model} has no effort level "${variant}".`, `Use one of ${efforts.join(', ')}.`);
  }
}

/** A model may be written as it is for OpenCode. */
export function ownName(model: string): string {
  return model.replace(/^openai\//, '');
}
