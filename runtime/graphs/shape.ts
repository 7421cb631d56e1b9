import * as z from 'zod';
import { GraphFile } from '../../machines/graph/graph-file.ts';
import { type Finding, nearest, type Path, quoted } from './problem.ts';

const MISPLACED: [keys: RegExp, fix: string][] = [
  [/^(depends_?on|dependencies|deps|needs|after|requires)$/i, 'Write a dependency as an item of graph.edges.'],
  [/^(nodes|edges|constraints)$/, 'Move it directly under "graph".'],
  [/^(checklist|files_exist|command|dir|timeout|sbatch)$/, 'Move it under the "gate" of a node.'],
  [/^(cwd|folder|work(ing)?[-_]?dir(ectory)?)$/i, 'Write it as "dir", under the "gate" of a node.'],
  [/^(protect|parallel|isolate|setup|copy|commit)$/, 'Move it to the top level, beside "graph".'],
  [/^allow$/, 'Move it directly under a node, or to the top level.'],
  [/^in_place$/, 'Move it directly under a node.'],
  [
    /^(agent|model)$/,
    'Write it under a node\'s "model_override" or a role of "model_overrides". Only "agent" may stand at the top level.',
  ],
];

const EXPECTED: Record<string, string> = {
  number: 'Write a number.',
  int: 'Write a whole number.',
  boolean: 'Write true or false.',
  map: 'Write each node as its id and a colon, with its keys indented below.',
};

/** Checks keys and types, and says what zod finds in the terms of the file. */
export function checkShape(data: unknown): { file?: GraphFile; findings: Finding[] } {
  try {
    const parsed = GraphFile.safeParse(data, { error: fixFor, reportInput: true });
    return parsed.success ? { file: parsed.data, findings: [] } : { findings: parsed.error.issues.flatMap(toFindings) };
  } catch (error) {
    // zod passes its issues as arguments, and overflows the stack at about 100,000 of them.
    if (!(error instanceof RangeError)) throw error;
    const message = 'The file has too many faults to list. Check that it is a graph, as in docs/graphs.md.';
    return { findings: [{ severity: 'error', path: [], message }] };
  }
}

function toFindings(issue: z.core.$ZodIssue): Finding[] {
  const { path, input } = issue;
  if (issue.code === 'unrecognized_keys') {
    const fixes = issue.message.split('\n');
    return issue.keys.map((key, index) => ({
      severity: 'error',
      path: [...path, key],
      inKey: true,
      message: `Unknown key ${quoted(key)} in ${nameOf(path)}. ${fixes[index]}`,
    }));
  }
  const isMissing = input === undefined && issue.code === 'invalid_type';
  const fault = isMissing ? `${nameOf(path)} is missing` : `${nameOf(path)} cannot be ${describe(input)}`;
  const fix = isMissing && issue.expected === 'string' ? 'Add it.' : issue.message;
  return [{ severity: 'error', path, message: `${fault.replace(/^the/, 'The')}. ${fix}` }];
}

/** For unknown keys, a line for each. */
function fixFor(issue: z.core.$ZodRawIssue): string | undefined {
  const keys = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
  switch (issue.code) {
    case 'unrecognized_keys':
      return issue.keys.map((key) => fixForKey(key, keys)).join('\n');
    case 'invalid_type':
      if (issue.expected === 'string') return fixForText(issue.input);
      if (keys.includes('provider')) return 'Write one model, as in openai/gpt-5 or {agent: claude, model: sonnet}.';
      return EXPECTED[issue.expected] ?? `Write a mapping, with keys from: ${listed(keys)}.`;
    case 'invalid_value': {
      const words = issue.values.map(String);
      const guess = typeof issue.input === 'string' && nearest(issue.input, words);
      return `${guess ? `Did you mean "${guess}"? ` : ''}Write one of: ${words.join(', ')}.`;
    }
    case 'invalid_union':
      return 'Write a single value.';
    case 'too_small':
      return `Write a number ${issue.inclusive ? 'of at least' : 'above'} ${issue.minimum}.`;
    case 'too_big':
      return `Write a number of at most ${issue.maximum}.`;
    default:
      return undefined;
  }
}

function fixForKey(key: string, known: string[]): string {
  const move = MISPLACED.find(([keys]) => keys.test(key))?.[1];
  const guess = nearest(key, known);
  return move ?? (guess ? `Did you mean "${guess}"?` : `Use one of: ${listed(known)}.`);
}

function fixForText(input: unknown): string {
  return Array.isArray(input)
    ? 'Write one text, in quotes if it starts with "[". Join commands with &&.'
    : 'Write text, in quotes if it holds ": " or starts with "{".';
}

function describe(input: unknown): string {
  if (typeof input === 'string') return quoted(input);
  if (Array.isArray(input)) return 'a list';
  if (input instanceof Map) return input.size > 0 ? 'a mapping' : 'empty';
  return String(input ?? 'empty');
}

function nameOf(path: Path): string {
  const plain = (key: string): string => (/^[\p{L}\p{N}_-]{1,60}$/u.test(key) ? key : quoted(key));
  const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${plain(String(step))}`));
  return steps.join('').slice(1) || 'the file';
}

function listed(keys: string[]): string {
  return keys.filter((key) => key !== '$schema').join(', ');
}
