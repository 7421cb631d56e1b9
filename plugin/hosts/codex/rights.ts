import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import { isInside } from '../../../runtime/git/hidden.ts';
import { SECRET_FILES } from '../../../runtime/secrets.ts';
import { listProcesses } from '../../../runtime/system/process/table.ts';
import { readOnlyFolders } from '../shared/headless/environment.ts';
import type { Setting } from '../shared/headless/program.ts';
import { readConfig, type UserConfig } from './config.ts';
import { requireSandbox } from './sandbox.ts';
import { type CodexServer, codexPath } from './server.ts';

export const PROFILE = 'lmas-role';
const FULL_ACCESS = ':danger-full-access';
const MODES: Record<string, string> = { 'read-only': ':read-only', 'danger-full-access': FULL_ACCESS };

const off = (features: string): Record<string, boolean> =>
  Object.fromEntries(features.split(' ').map((name) => [`features.${name}`, false]));

/** A goal would start turns that lmas knows nothing of. */
const UNATTENDED = off('goals');
const CONFINED = { ...UNATTENDED, ...off('apps'), 'agents.enabled': false, web_search: 'disabled' };
/** Each of these runs code, or reads files, outside the sandbox. */
const ISOLATED = {
  ...CONFINED,
  ...off('hooks plugins memories view_image browser_use computer_use image_generation'),
  notify: [],
};
const HOW_TO_READ =
  'Read and search with shell commands such as rg, sed and cat. Nothing can be written, and git cannot be used.';

const Skills = z.object({ data: z.array(z.object({ skills: z.array(z.object({ path: z.string() })) })) });

/** What `thread/start` and `thread/resume` are given. A thread with no `profile` has no sandbox. */
export type Rights = {
  params: { approvalPolicy: unknown; permissions: string; developerInstructions?: string };
  config: Record<string, unknown>;
  profile?: object;
  denied?: string[];
};

/** The sandbox of the user's own config, or else the one that lets a session write in its folder. */
export async function writerRights(server: CodexServer, { project, spec }: Setting): Promise<Rights> {
  // A worktree is not a project that the user has trusted, so the settings are read where it came from.
  const user = await readConfig(server, isInside(project.root, spec.folder) ? spec.folder : project.root);
  const approvalPolicy = spec.isConfined ? 'never' : (user.approval_policy ?? 'on-request');
  const base = user.default_permissions ?? MODES[user.sandbox_mode ?? ''] ?? ':workspace';
  if (base === FULL_ACCESS) {
    return { params: { approvalPolicy, permissions: base }, config: spec.isConfined ? CONFINED : UNATTENDED };
  }
  await requireSandbox('write');
  const options = base === ':workspace' && !user.default_permissions ? (user.sandbox_workspace_write ?? {}) : {};
  const readOnly = [
    ...readOnlyFolders(project, spec.folder),
    ...(options.exclude_slash_tmp ? [':slash_tmp'] : []),
    ...(options.exclude_tmpdir_env_var ? [':tmpdir'] : []),
  ];
  const profile = {
    extends: base,
    filesystem: { ...access('write', options.writable_roots ?? []), ...access('read', readOnly) },
    ...(options.network_access && { network: { enabled: true } }),
  };
  const config = { ...(spec.isConfined ? CONFINED : UNATTENDED), [`permissions.${PROFILE}`]: profile };
  return { params: { approvalPolicy, permissions: PROFILE }, config, profile };
}

/** Codex's own read-only sandbox can read every file, so a reviewer's names all that it may read. */
export async function readerRights(server: CodexServer, { project, spec }: Setting): Promise<Rights> {
  const [user, inProject, listed] = await Promise.all([
    readConfig(server),
    readConfig(server, project.root),
    server.request('skills/list'),
    requireSandbox('read'),
  ]);
  const denied = deniedBy(inProject, inProject.default_permissions);
  const secrets = [...SECRET_FILES.map((name) => `**/${name}`), '.git', '.lmas'];
  const hidden = [project.stateDir, join(project.root, '.git')].filter((path) => isInside(spec.folder, path));
  const profile = {
    filesystem: {
      ...access('read', [':minimal', ...ownFiles(server), ...(spec.alsoRead ? [spec.alsoRead] : [])]),
      ...access('deny', [...hidden, ...denied.paths]),
      // With no denial at all, the user's allow rules would run commands outside the sandbox.
      ':workspace_roots': { '.': 'read', ...access('deny', [...secrets, ...denied.inFolder]) },
    },
  };
  const skills = Skills.parse(listed).data.flatMap((entry) => entry.skills);
  const config = {
    ...ISOLATED,
    [`permissions.${PROFILE}`]: profile,
    projects: Object.fromEntries([project.root, spec.folder].map((path) => [path, { trust_level: 'untrusted' }])),
    // The work under review may have changed AGENTS.md, and `$name` in its diff would load a skill.
    project_doc_max_bytes: 0,
    'skills.config': skills.map(({ path }) => ({ path, enabled: false })),
    mcp_servers: Object.fromEntries(Object.keys(user.mcp_servers ?? {}).map((name) => [name, { enabled: false }])),
    'shell_environment_policy.inherit': 'core',
  };
  return {
    params: { approvalPolicy: 'never', permissions: PROFILE, developerInstructions: HOW_TO_READ },
    config,
    profile,
    denied: [...denied.paths, ...denied.inFolder],
  };
}

/** What the user's own profile, and those that it extends, keep from every command. */
function deniedBy(user: UserConfig, name: string | null | undefined): { paths: string[]; inFolder: string[] } {
  const { [name ?? '']: profile, ...permissions } = user.permissions ?? {};
  if (!profile) return { paths: [], inFolder: [] };
  const denied = (entries: unknown): string[] =>
    Object.entries(entries ?? {}).flatMap(([path, right]) => (right === 'deny' || right === 'none' ? path : []));
  const inherited = deniedBy({ ...user, permissions }, profile.extends);
  return {
    paths: [...inherited.paths, ...denied(profile.filesystem)],
    inFolder: [...inherited.inFolder, ...denied(profile.filesystem?.[':workspace_roots'])],
  };
}

/** Codex runs its own binary inside the sandbox. What is on PATH may be a wrapper, so the running one is looked up. */
function ownFiles({ child }: CodexServer): string[] {
  const running = listProcesses()
    .filter(({ group }) => group === child.pid)
    .flatMap((entry) => /^(\/.*) app-server *$/.exec(entry.command())?.[1] ?? []);
  return [...running, codexPath()]
    .filter((path) => existsSync(path))
    .map((path) => realpathSync(path))
    .flatMap((path) => {
      const top = basename(dirname(path)) === 'bin' ? dirname(dirname(path)) : dirname(path);
      return [path, join(top, 'codex-path'), join(top, 'codex-resources')].filter((file) => existsSync(file));
    });
}

function access(right: 'read' | 'write' | 'deny', paths: string[]): Record<string, string> {
  return Object.fromEntries(paths.map((path) => [path, right]));
}
