import { SECRET_FILES } from '../../../../runtime/secrets.ts';

/** A permission rule in neither version's spelling. Both hosts let the last rule that matches decide. */
export type Rule = { tool: string; pattern: string; effect: 'allow' | 'ask' | 'deny' };

/** What a reader has in place of `grep`, if its parent has that. */
export const SEARCH_TOOL = 'lmas_search';

export const SECRET_PATHS: readonly string[] = SECRET_FILES.flatMap((name) => [name, `*/${name}`]);

const READING_TOOLS = ['read', 'grep', 'glob', 'list'];
/** These wait for a person in a session that nobody watches, or switch to an agent with other rights. */
const INTERACTIVE_TOOLS = ['question', 'plan_enter', 'plan_exit'];

/**
 * The rules for a child session that runs as its parent's agent. A session's rules override the agent's, so a
 * reader gets no allow of ours: only those that the parent has, in their order.
 */
export function childRules(access: 'write' | 'read', ofAgent: readonly Rule[], ofSession: readonly Rule[]): Rule[] {
  if (access === 'write') return [...ofSession, ...INTERACTIVE_TOOLS.map(deny)];
  const reading = READING_TOOLS.flatMap((name) => {
    const tool = name === 'grep' ? SEARCH_TOOL : name;
    return [...ofAgent, ...ofSession]
      .filter((rule) => matches(rule.tool, name))
      .map(({ pattern, effect }): Rule => ({ tool, pattern, effect: effect === 'allow' ? 'allow' : 'deny' }));
  });
  return [deny('*'), ...reading.flatMap(withoutSecrets)];
}

/** Only a session's own rules can allow it, so an agent that is allowed everything still cannot call it. */
export function maySearch(ofSession: readonly Rule[], pattern: string): boolean {
  return ofSession.findLast((rule) => rule.tool === SEARCH_TOOL && matches(rule.pattern, pattern))?.effect === 'allow';
}

/** As a person is asked for it. */
export function describeRequest(tool: string, patterns: readonly string[]): string {
  return `${tool}: ${patterns.join(', ')}`;
}

/** Leave to read everything does not cover secrets. A later rule that names one still decides. */
function withoutSecrets(rule: Rule): Rule[] {
  if (rule.tool !== 'read' || rule.pattern !== '*' || rule.effect !== 'allow') return [rule];
  const secrets = SECRET_PATHS.map((pattern): Rule => ({ ...rule, pattern, effect: 'deny' }));
  return [rule, ...secrets, { ...rule, pattern: '*.env.example' }];
}

function deny(tool: string): Rule {
  return { tool, pattern: '*', effect: 'deny' };
}

function matches(wildcard: string, name: string): boolean {
  const source = wildcard
    .replace(/[.+^${}()|[\]\\]/g, '\\$&')
    .replaceAll('*', '.*')
    .replaceAll('?', '.');
  return new RegExp(`^${source}$`, 's').test(name);
}
