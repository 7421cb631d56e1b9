import * as z from 'zod';
import type { CodexServer } from './server.ts';

const Access = z.record(z.string(), z.unknown());
const Profile = z.object({ extends: z.string().nullish(), filesystem: Access.nullish() });

const UserConfig = z.object({
  model: z.string().nullish(),
  model_provider: z.string().nullish(),
  model_providers: z.record(z.string(), z.object({ env_key: z.string().nullish() })).nullish(),
  openai_base_url: z.string().nullish(),
  approval_policy: z.unknown().optional(),
  sandbox_mode: z.string().nullish(),
  sandbox_workspace_write: z
    .object({
      writable_roots: z.array(z.string()),
      network_access: z.boolean(),
      exclude_tmpdir_env_var: z.boolean(),
      exclude_slash_tmp: z.boolean(),
    })
    .partial()
    .nullish(),
  default_permissions: z.string().nullish(),
  permissions: z.record(z.string(), Profile).nullish(),
  mcp_servers: z.record(z.string(), z.unknown()).nullish(),
});
export type UserConfig = z.infer<typeof UserConfig>;

/** What the user's config.toml says, with that of the project in `folder` if they trust it. */
export async function readConfig(server: CodexServer, folder?: string): Promise<UserConfig> {
  return z.object({ config: UserConfig }).parse(await server.request('config/read', { cwd: folder })).config;
}

/** A value as `codex -c` takes it. */
export function inlineToml(value: unknown): string {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return JSON.stringify(value);
  const pairs = Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}=${inlineToml(member)}`);
  return `{${pairs.join(',')}}`;
}
