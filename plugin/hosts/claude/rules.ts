import { join } from 'node:path';
import * as z from 'zod';
import { parseJson } from '../../../runtime/json.ts';
import { readText } from '../../../runtime/system/files.ts';
import { commandWords } from '../shared/shell-commands.ts';

/** In words. */
const LONGEST_WRAPPER = 8;

const list = z.array(z.string()).catch([]);
const Rules = z.object({ allow: list, ask: list, deny: list });
/** Claude Code's permission rules, such as `Bash(npm test:*)`. */
export type Rules = z.infer<typeof Rules>;

/** The reply to `list_permission_rules`, which holds only those in force: an untrusted folder's allow rules are not. */
export const RulesInForce = z
  .object({
    state: z.object({ rules: z.array(z.object({ behavior: z.string(), rule: z.string() })), managedOnly: z.boolean() }),
  })
  .transform(({ state: { rules, managedOnly } }) => {
    const those = (wanted: string): string[] =>
      rules.flatMap(({ behavior, rule }) => (behavior === wanted ? rule : []));
    return { allow: those('allow'), ask: those('ask'), deny: those('deny'), managedOnly };
  });

/**
 * The project's rules, for a session that does not load them: a reviewer, or one in a worktree, where the local file
 * is missing. The shared file's allow rules are left out, as they hold only in a folder that the user has trusted.
 */
export function projectRules(root: string): Rules {
  const [shared, local] = ['settings.json', 'settings.local.json'].map(
    (name) => parseJson(z.object({ permissions: Rules }), readText(join(root, '.claude', name))?.trim())?.permissions,
  );
  const both = (kind: keyof Rules): string[] => [...(shared?.[kind] ?? []), ...(local?.[kind] ?? [])];
  return { allow: local?.allow ?? [], ask: both('ask'), deny: both('deny') };
}

export function allowsAnyCommand({ allow }: Rules): boolean {
  return bashPatterns(allow).includes('*');
}

/** What the user's rules for the Bash tool say of a script. Where Claude Code might read them either way, it is `ask`. */
export function judgeScript(rules: Rules, script: string): keyof Rules {
  const commands = commandWords(script);
  const matches = (kind: keyof Rules, words: string[]): boolean =>
    bashPatterns(rules[kind]).some((pattern) => toRegExp(pattern).test(words.join(' ')));
  if (commands.some((words) => matches('deny', words))) return 'deny';
  // A command may follow a wrapper, such as `timeout 60` or `env`.
  const tails = commands.flatMap((words) => words.slice(0, LONGEST_WRAPPER).map((_, first) => words.slice(first)));
  if (tails.some((words) => matches('deny', words) || matches('ask', words))) return 'ask';
  if (allowsAnyCommand(rules)) return 'allow';
  // A redirect, an expansion or a variable set before it makes a command do what its rule does not show.
  const isPlain = commands.length > 0 && !/[<>$`]|(^|[;&|(\n])\s*\w+=/.test(script);
  return isPlain && commands.every((words) => matches('allow', words)) ? 'allow' : 'ask';
}

/** What the rules keep from a session that cannot ask, as globs. Theirs are .gitignore patterns, with `//` for the root. */
export function unreadable({ ask, deny }: Rules): string[] {
  return [...ask, ...deny].flatMap((rule) => {
    const pattern = rule === 'Read' ? '*' : /^Read\((?:\.\/)?(.+)\)$/s.exec(rule)?.[1];
    if (pattern === undefined) return [];
    if (pattern.startsWith('/')) return pattern.slice(1);
    return /^(?!~\/)[^/]+(\/|\/\*\*)?$/.test(pattern) ? `**/${pattern}` : pattern;
  });
}

export function bashPatterns(rules: string[]): string[] {
  return rules.flatMap((rule) => (rule === 'Bash' ? '*' : (/^Bash\((.*)\)$/s.exec(rule)?.[1] ?? [])));
}

/** `npm test:*` and `npm test *` both match `npm test` alone too. */
function toRegExp(pattern: string): RegExp {
  const stem = pattern.replace(/[: ]\*$/, '');
  const source = stem.replace(/[.+?^${}()|[\]\\]/g, '\\$&').replaceAll('*', '.*');
  return new RegExp(`^${source}${stem === pattern ? '' : '( .*)?'}$`, 's');
}
