import { type Format, inOrder, matches, type Span, textFormat } from './format.ts';
import { soundsLikeCheck } from './tests.ts';

// A justfile is near enough to a Makefile to be read as one. A rule's part is named `test:`, and a variable's `CC=`.

const VARIABLE = /^(?:(?:export|override) +)*([\w.-]+) *(?:[:?+!]|::)?=(?:.*\\\n)*.*\n?/gm;
const RULE = /^@?([^\s#:=][^#:=\n]*)::?(?!=)(?:.*\\\n)*.*(?:(?:\n(?:#.*)?)*\n(?:[\t ]|if|else|endif).*)*\n?/gm;
const DIRECTIVE = /^(-?include|set) .*\n?/gm;
const REFERENCE = /\$[({]([\w.-]+)[)}]|\{\{ *([\w-]+) *\}\}/g;

/** These change how every recipe runs. */
export const MAKE_SETTINGS =
  /^(\.IGNORE:|\.ONESHELL:|\.DEFAULT:|(SHELL|\.SHELLFLAGS|MAKEFLAGS|PATH|\.DEFAULT_GOAL)=|-?include$|set$)/;

const BUILDS = /^(all|build|compile|install|deps|setup|clean|dist|release|run|start|serve)$|[./%$]/;

export const makefile: Format = textFormat(statements);

/** The parts of a Makefile that check something when `goals` are made, and the commands in them. */
export function checksInMakefile(text: string, goals: string[]): { parts: string[]; commands: string[] } {
  const all = makefile.parts(text);
  const rules = [...all.keys()].filter((name) => name.endsWith(':'));
  const phony = new Set(all.get('.PHONY:')?.split(/\s+/));
  const makesNoFile = (target: string): boolean => {
    const recipe = all.get(`${target}:`)?.slice(target.length);
    return phony.has(target) || (recipe !== undefined && !recipe.includes('$@') && !recipe.includes(target));
  };
  const first = rules.find((name) => !name.startsWith('.'))?.split(/[\s:]/)[0] ?? '';
  const asked = goals.length > 0 ? goals : [assignedValue(all.get('.DEFAULT_GOAL=')) || first];
  const parts = new Set<string>();
  const commands: string[] = [];
  const expand = (line: string, depth: number): string =>
    line.replace(REFERENCE, (whole, name, justName) => {
      const part = `${name ?? justName}=`;
      parts.add(part);
      if (part === 'MAKE=') return 'make';
      return all.has(part) && depth < 4 ? expand(assignedValue(all.get(part)), depth + 1) : whole;
    });
  // The value says whether a check needs the target. A Map's loop also visits the entries that it adds.
  const targets = new Map(asked.map((goal) => [goal, goals.length > 0 && makesNoFile(goal)]));
  for (const [target, isNeeded] of targets) {
    const isCheck = (soundsLikeCheck(target) || isNeeded) && !BUILDS.test(target);
    if (isCheck) parts.add(`${target}:`);
    for (const name of rules.filter((rule) => rule.split(/[\s:]/).includes(target))) {
      const [head = '', ...recipe] = (all.get(name) ?? '').replace(/\\\n/g, ' ').split('\n');
      const [needs = '', ...inline] = head.slice(head.indexOf(':') + 1).split(';');
      const prerequisites = needs.trim().split(/\s+/);
      for (const next of prerequisites) if (!targets.has(next)) targets.set(next, isCheck && makesNoFile(next));
      // `all: app test` runs no check itself, but could stop asking for one.
      if (isCheck || prerequisites.some((next) => soundsLikeCheck(next) && !BUILDS.test(next))) parts.add(name);
      if (!isCheck) continue;
      const lines = [inline.join(';'), ...recipe].map((line) => expand(line.replace(/^[\s@+-]+/, ''), 0));
      commands.push(...lines.filter(Boolean).map((line) => line.replaceAll('$$', '$')));
    }
  }
  return { parts: [...parts], commands };
}

function statements(text: string): Span[] {
  const named = (pattern: RegExp, mark: string): Span[] =>
    matches(pattern, text).map((span) => ({ ...span, name: span.name + mark }));
  return inOrder(named(VARIABLE, '='), named(DIRECTIVE, ''), named(RULE, ':'));
}

function assignedValue(assignments = ''): string {
  return assignments
    .replace(/\\\n/g, ' ')
    .replace(/^[^=\n]*=/gm, '')
    .replace(/\s+/g, ' ')
    .trim();
}
