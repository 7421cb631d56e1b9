import { type Change, type Concern, concernOf, listNames } from './concern.ts';
import { changedNames, type Notes } from './notes.ts';
import { endingIn, folderOf, lyingIn } from './paths.ts';

const FILES = endingIn(`
  AGENTS(.override)?.md CLAUDE(.local)?.md opencode.jsonc? .mcp.json .claude/settings(.local)?.json
  .codex/(config.toml|hooks.json) .?lefthook(-local)?.ya?ml .todolist-loop/SKILL.md
`);

// Not all of .opencode or .claude: the hosts keep installed packages, plans and locks there.
const FOLDERS = lyingIn(`
  .opencode/(agent|command|mode|plugin|skill|tool)s? .claude/(agents|commands|hooks|output-styles|rules|skills)
  .codex/(agents|prompts|rules|skills) .agents/skills .todolist-loop/templates .githooks .husky(?!/_/)
`);

/** Git writes these when it is asked to push, track a branch or fetch a submodule. They run nothing. */
const BOOKKEEPING = /^(branch\.|lfs\.|submodule\..*\.(url|active)$|core\.repositoryformatversion$)/;

/** Whether the file steers agents or lmas. */
export function isRuleFile(path: string): boolean {
  return path === 'SKILL.md' || ((FILES.test(path) || FOLDERS.test(path)) && !path.includes('node_modules/'));
}

/** The settings in the text of a git config file that could steer anything, each with the lines that set it. */
export function gitSettings(config: string): Map<string, string> {
  const settings = new Map<string, string>();
  let section = '';
  for (const line of config.split('\n')) {
    const [, header, rest = ''] = /^\s*(?:\[([^\]]*)\])?\s*(.*)$/s.exec(line) ?? [];
    section = header?.replace(/\s+"(.*)"/, '.$1').toLowerCase() ?? section;
    const key = /^[\w-]+/.exec(rest)?.[0].toLowerCase();
    const name = `${section}.${key}`;
    if (key && !BOOKKEEPING.test(name)) settings.set(name, `${settings.get(name) ?? ''}${rest}\n`);
  }
  return settings;
}

export function changedRules(changes: Change[], base: Notes, now: Notes, graphFile: string | undefined): Concern[] {
  // A repository that was made or removed brings or takes all its settings, which says nothing about them.
  const isSameRepository = base.git !== undefined && now.git !== undefined;
  const steers = (path: string): boolean =>
    path.startsWith('.git/')
      ? isSameRepository
      : path === graphFile || isRuleFile(path) || folderOf(path) === `${base.git?.hooksPath ?? '.git/hooks'}/`;
  const names = [...changes.map(({ path }) => path), ...changedNames(base.rules, now.rules)].filter(steers);
  return concernOf('changed-rules', [names.length > 0 && `It changed what steers agents: ${listNames(names)}.`]);
}
