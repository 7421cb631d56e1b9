/** A permission rule in neither version's spelling. Both hosts let the last rule that matches decide. */
export type Rule = { tool: string; pattern: string; effect: 'allow' | 'ask' | 'deny' };

const READING_TOOLS = ['read', 'grep', 'glob', 'list'];
/** These wait for a person in a session that nobody watches, or switch to an agent with other rights. */
const INTERACTIVE_TOOLS = ['question', 'plan_enter', 'plan_exit'];

/**
 * The rules for a child session that runs as its parent's agent. A session's rules override the agent's, so a
 * reader gets no allow of ours: only those that the parent has, in their order.
 */
export function childRules(access: 'parent' | 'read', ofAgent: readonly Rule[], ofSession: readonly Rule[]): Rule[] {
  if (access === 'parent') return [...ofSession, ...INTERACTIVE_TOOLS.map(deny)];
  const reading = READING_TOOLS.flatMap((tool) =>
    [...ofAgent, ...ofSession]
      .filter((rule) => matches(rule.tool, tool))
      .map(({ pattern, effect }): Rule => ({ tool, pattern, effect: effect === 'allow' ? 'allow' : 'deny' })),
  );
  return [deny('*'), ...reading];
}

/** As a person is asked for it. */
export function describeRequest(tool: string, patterns: readonly string[]): string {
  return `${tool}: ${patterns.join(', ')}`;
}

function deny(tool: string): Rule {
  return { tool, pattern: '*', effect: 'deny' };
}

function matches(wildcard: string, name: string): boolean {
  const source = wildcard
    .replace(/[.+^${}()|[\]\\]/g, '\\$&')
    .replaceAll('*', '.*')
    .replaceAll('?', '.');
  return new RegExp(`^${source}$`).test(name);
}
