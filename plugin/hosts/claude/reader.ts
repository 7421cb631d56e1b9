import { homedir } from 'node:os';
import { resolve } from 'node:path';
import * as z from 'zod';
import { LmasError } from '../../../runtime/errors.ts';
import { isHidden, realPath } from '../../../runtime/git/hidden.ts';
import { SECRET_FILES } from '../../../runtime/secrets.ts';
import type { Setting } from '../shared/headless/program.ts';
import type { Rights } from './rights.ts';
import { projectRules, type Rules, RulesInForce } from './rules.ts';

/** The user's own settings stay, since they may hold the login. No hook, plugin, skill or CLAUDE.md is loaded. */
export const ISOLATED = ['--safe-mode', '--setting-sources', 'user'];

const HookCall = z.object({
  input: z.object({ tool_input: z.object({ file_path: z.string().optional(), path: z.string().optional() }) }),
});

/** A session that can only read and search its folder. */
export function readerRights(setting: Setting): Rights {
  const { project, spec } = setting;
  const { ask, deny } = projectRules(project.root);
  const hidden = [...SECRET_FILES, '.git', '.lmas'].flatMap((name) => [`**/${name}`, `**/${name}/**`]);
  const denied = [...hidden, `/${project.stateDir}/**`].map((pattern) => `Read(${pattern})`);
  return {
    flags: [
      ...ISOLATED,
      ...['--tools', 'Read,Grep,Glob', '--disallowedTools', 'mcp__*', '--permission-mode', 'dontAsk'],
      ...(spec.alsoRead ? ['--add-dir', spec.alsoRead] : []),
    ],
    settings: { permissions: { deny: [...denied, ...deny, ...ask], blockReadsOutsideWorkingDirectories: true } },
    initialize: { hooks: { PreToolUse: [{ hookCallbackIds: ['lmas'] }] } },

    async establish(stream): Promise<Rules> {
      const rules = RulesInForce.parse(await stream.request('list_permission_rules'));
      if (!rules.managedOnly) return rules;
      throw new LmasError(
        'Claude Code cannot review here: with allowManagedPermissionRulesOnly in its managed settings, it ignores the rules that keep secrets from a reviewer.',
        'Give the review to another agent.',
      );
    },

    async onRequest(request): Promise<object> {
      const { file_path: file, path = '.' } = HookCall.parse(request).input.tool_input;
      if (mayRead(setting, file ?? path)) return {};
      const permissionDecisionReason = 'A reviewer cannot read secrets, or anything outside its folder.';
      return {
        hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason },
      };
    },
  };
}

/** Rules cannot take back the `additionalDirectories` of the user's settings, nor say where a link may lead. */
function mayRead({ project, spec: { folder, alsoRead } }: Setting, named: string): boolean {
  const given = resolve(folder, named.trim().replace(/^~(?=\/|$)/, homedir));
  const path = realPath(given) ?? given;
  return [folder, alsoRead].some((open) => open && !isHidden({ ...project, root: realPath(open) ?? open }, path));
}
