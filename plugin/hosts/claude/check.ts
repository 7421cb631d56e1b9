import { closest } from 'fastest-levenshtein';
import * as z from 'zod';
import { LmasError } from '../../../runtime/errors.ts';
import { parseJson } from '../../../runtime/json.ts';
import type { ModelChoice } from '../../../runtime/ports/agent.ts';
import type { Project } from '../../../runtime/ports/project.ts';
import { type ExecOptions, exec } from '../../../runtime/system/process/exec.ts';
import { roleEnvironment } from '../shared/headless/environment.ts';
import { programPath } from '../shared/program.ts';
import { ISOLATED } from './reader.ts';

const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'];
const ALIASES = ['default', 'best', 'fable', 'opus', 'opusplan', 'sonnet', 'haiku'];
const TIMEOUT_MS = 30_000;

const Login = z.object({
  loggedIn: z.boolean(),
  apiKeySource: z.string().optional(),
});
const Answer = z.object({
  api_error_status: z.number().nullish(),
  modelUsage: z.record(z.string(), z.object({ costBasis: z.string().optional() })).catch({}),
});

export async function checkClaude(project: Project, { model, variant }: ModelChoice): Promise<{ isPriced: boolean }> {
  if (variant && !EFFORTS.includes(variant)) {
    throw new LmasError(`Claude Code has no effort level "${variant}".`, `Use one of ${EFFORTS.join(', ')}.`);
  }
  const place = { cwd: project.root, env: roleEnvironment(project), timeoutMs: TIMEOUT_MS };
  if ((await findLogin(place))?.loggedIn === false)
    throw new LmasError('Claude Code is not logged in.', 'Run `claude auth login`.');
  if (!model || ALIASES.includes(ownName(model).replace(/\[1m\]$/, ''))) return { isPriced: true };
  // Only the provider knows every name that it takes, so it is asked one short question. A turn reports any other fault.
  const question = ['--print', '--output-format', 'json', '--no-session-persistence', '--tools', '', ...ISOLATED];
  const args = [...question, '--system-prompt', 'Reply with OK.', `--model=${ownName(model)}`];
  const env = { ...place.env, CLAUDE_CODE_MAX_RETRIES: '0' };
  const { stdout } = await exec(claudePath(), args, { ...place, env, input: 'OK?' });
  const { api_error_status: status, modelUsage = {} } = parseJson(Answer, stdout) ?? {};
  // For a model that it does not know, Claude Code reports a cost at another model's prices.
  if (status !== 404) return { isPriced: Object.values(modelUsage).every(({ costBasis }) => costBasis !== 'unknown') };
  throw new LmasError(
    `Claude Code has no model "${model}".`,
    `Did you mean ${closest(model, ALIASES)}? Its /model command lists the others.`,
  );
}

export async function findLogin(place: ExecOptions): Promise<z.infer<typeof Login> | undefined> {
  return parseJson(Login, (await exec(claudePath(), ['auth', 'status'], { ...place, timeoutMs: TIMEOUT_MS })).stdout);
}

export function claudePath(): string {
  return programPath('claude', 'Claude Code');
}

/** A model may be written as it is for OpenCode. */
export function ownName(model: string): string {
  return model.replace(/^anthropic\//, '');
}
