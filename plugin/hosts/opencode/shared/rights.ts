import { join, relative } from 'node:path';
import * as z from 'zod';
import { SECRET_FILES } from '../../../../runtime/secrets.ts';
import { BUILDER_REFUSES } from '../../shared/builder-limits.ts';

// A session's rules override its agent's, and so the user's. An allow of ours could therefore lift a denial of theirs.

export const Effect = z.enum(['allow', 'ask', 'deny']);

/** A permission rule, with the tool's name from OpenCode 1. Both versions let the last rule that matches decide. */
export const Rule = z.object({ tool: z.string(), pattern: z.string(), effect: Effect });
export type Rule = z.infer<typeof Rule>;

/** What a reader has in place of `grep`, whose rules see the pattern and not the path. */
export const SEARCH_TOOL = 'lmas_search';

const SECRET_PATHS: readonly string[] = SECRET_FILES.flatMap((name) => [name, `*/${name}`]);

const OWN_FOLDERS = ['.git', '.lmas'].flatMap((name) => [name, `${name}/*`, `*/${name}/*`]);
/** These wait for a person in a session that nobody watches, or switch to an agent with other rights. */
const INTERACTIVE_TOOLS = ['question', 'plan_enter', 'plan_exit'];

/**
 * A reader gets the user's own rules for reading, in their order, and nothing else. It has no shell, since even
 * `git diff` can write a file. `folders` are those that it may reach from any other.
 */
export function readerRules(users: readonly Rule[], folders: readonly string[]): Rule[] {
  const own = (name: string, tool = name): Rule[] =>
    users
      .filter((rule) => matches(rule.tool, name))
      .map(({ pattern, effect }) => ({ tool, pattern, effect: effect === 'allow' ? 'allow' : 'deny' }));
  const samples = isAllowed(own('read'), 'read', '.env.example') ? rules('allow', 'read', ['*.env.example']) : [];
  return [
    ...deny('*'),
    ...own('read'),
    ...deny('read', SECRET_PATHS),
    ...samples,
    ...deny('read', OWN_FOLDERS),
    ...own('glob'),
    ...deny(SEARCH_TOOL),
    ...own('grep', SEARCH_TOOL),
    ...folders.flatMap(reachable),
  ];
}

/** An executor keeps the rules of its parent's session. */
export function writerRules(ofParent: readonly Rule[], alsoRead: string | undefined): Rule[] {
  return [...ofParent, ...INTERACTIVE_TOOLS.flatMap((tool) => deny(tool)), ...(alsoRead ? reachable(alsoRead) : [])];
}

/** For a review's builder. They stop mistakes; a shell can get around them. */
export function builderRules(): Rule[] {
  const commands = BUILDER_REFUSES.flatMap((command) => [command, `${command} *`]);
  return [
    ...deny('bash', commands),
    ...deny('edit', OWN_FOLDERS),
    ...['task', 'webfetch', 'websearch', 'lmas_*'].flatMap((tool) => deny(tool)),
  ];
}

/**
 * A worktree lacks a configuration that git ignores, so the session carries the rules that hold in the project.
 * The allows that they begin with are the host's defaults, and would lift the limits of a subagent.
 */
export function projectLimits(ofProfile: readonly Rule[]): Rule[] {
  const first = ofProfile.findIndex(({ effect }) => effect !== 'allow');
  return first < 0 ? [] : ofProfile.slice(first);
}

/** Keeps a session in a worktree out of the project's own tree. It may still read its jobs' output. */
export function worktreeRules({ root, stateDir }: { root: string; stateDir: string }, worktree: string): Rule[] {
  // OpenCode 1 names a file from the top of the session's tree, and OpenCode 2 one outside it by its full path.
  const edits = [root, stateDir].flatMap((folder) => [join(folder, '*'), join(relative(worktree, folder), '*')]);
  return [
    ...deny('external_directory', [join(root, '*')]),
    ...reachable(join(stateDir, 'runs')),
    ...deny('edit', edits),
    // The stash is shared, so a pop could take the user's.
    ...deny('bash', ['git stash', 'git stash *']),
  ];
}

/** Only a reader's session has a rule for the search tool. */
export function isReader(ofSession: readonly Rule[]): boolean {
  return ofSession.some(({ tool }) => tool === SEARCH_TOOL);
}

export function effectOf(all: readonly Rule[], tool: string, subject: string): Rule['effect'] | undefined {
  return all.findLast((rule) => matches(rule.tool, tool) && matches(rule.pattern, subject))?.effect;
}

export function isAllowed(all: readonly Rule[], tool: string, subject: string): boolean {
  return effectOf(all, tool, subject) === 'allow';
}

function reachable(folder: string): Rule[] {
  return rules('allow', 'external_directory', [join(folder, '*')]);
}

function deny(tool: string, patterns: readonly string[] = ['*']): Rule[] {
  return rules('deny', tool, patterns);
}

function rules(effect: Rule['effect'], tool: string, patterns: readonly string[]): Rule[] {
  return patterns.map((pattern) => ({ tool, pattern, effect }));
}

/** In the host's patterns `*` matches slashes too, which no glob library does. */
function matches(wildcard: string, name: string): boolean {
  const source = wildcard
    .replace(/[.+^${}()|[\]\\]/g, '\\$&')
    .replaceAll('*', '.*')
    .replaceAll('?', '.');
  return new RegExp(`^${source}$`, 's').test(name);
}
