import type { Graph } from '../../../machines/graph/graph.ts';
import { GraphFile, toGraph } from '../../../machines/graph/graph-file.ts';
import { LmasError } from '../../errors.ts';
import { clip, printable } from '../../text.ts';
import { MAX_BYTES, MAX_NODES, MAX_VALUES } from '../limits.ts';
import { type DraftNode, toYaml } from '../write.ts';
import { readJsonPlan } from './json-plans.ts';
import { linkTasks } from './link.ts';
import { readMarkdownPlan } from './markdown-plans.ts';
import { inBackticks } from './outline.ts';
import type { Plan, Task } from './plan.ts';

/** `text` is a graph file, and `graph` is what it reads as. */
export type Imported = { format: string; text: string; graph: Graph; notes: string[] };

/** `name` is the file's path from the project's root, and `companions` are the Spec Kit files beside it. */
export type ImportSource = { name: string; text: string; companions?: string[] };

/** A step that asks for a run or a look, and so leaves nothing in the files for a reviewer to find. */
const ONLY_CHECKS = /^(re-?run|run|verify|confirm|review)\b/i;

const SKIP_REASONS = {
  finished: 'Finished in the source.',
  cancelled: 'Cancelled in the source.',
  deferred: 'Deferred in the source.',
};

/** Another tool's plan as a graph. It asks no model, and writes nothing. */
export function importPlan({ name, text, companions = [] }: ImportSource, tag?: string): Imported {
  const plan = readPlan(name, text, tag);
  if (plan.tasks.length === 0) throw new LmasError(`${name} has no tasks.`, 'Add some, and import it again.');
  if (plan.tasks.length > MAX_NODES) throw tooLarge(name, '5,000 nodes');
  const { tasks, edges, ...linked } = linkTasks(plan.tasks);
  const notes = [...plan.notes, ...linked.notes, ...adviceOn(tasks)];
  const goal = {
    description: plan.goal || `Complete the tasks of ${name}`,
    sources: [name, ...(plan.format === 'Spec Kit' ? companions : [])],
  };
  const nodes = tasks.map(toNode);
  // Not read back from the YAML, which would double the time.
  const typedNodes = new Map(nodes.map(({ id, keys, gate }) => [id, { ...keys, gate }]));
  const graph = toGraph(GraphFile.parse({ goal, graph: { nodes: typedNodes, edges } }));
  if (countValues(graph) > MAX_VALUES) throw tooLarge(name, '500,000 values');
  const yaml = toYaml({ header: [`Imported from ${name} (${plan.format}).`, ...notes], goal, nodes, edges });
  if (Buffer.byteLength(yaml) > MAX_BYTES) throw tooLarge(name, '5 MB');
  return { format: plan.format, text: yaml, graph, notes };
}

function readPlan(name: string, typed: string, tag: string | undefined): Plan {
  // Text that was pasted from a chat has no-break spaces, and often a code fence around all of it.
  const text = typed.replaceAll('\u00a0', ' ').replace(/^\s*(`{3,})(?:json|markdown|md)? *\r?\n(.*\n)\1\s*$/s, '$2');
  if (text.trim() === '') throw new LmasError(`${name} is empty.`, 'Add some tasks, and import it again.');
  const isJson = /^\s*(\{|\/[/*]|\[\s*\{)/.test(text);
  let plan: Plan | undefined;
  try {
    plan = isJson ? readJsonPlan(name, text, tag) : readMarkdownPlan(printable(text));
  } catch (error) {
    // Both parsers recurse, and overflow the stack at about a thousand levels.
    throw error instanceof RangeError ? new LmasError(`${name} nests too deep to be read.`, 'Flatten it.') : error;
  }
  if (!plan) {
    throw new LmasError(
      `${name} is not a plan of Ralph, Task Master, Spec Kit or ralphex, and has no checkboxes such as "- [ ] Task".`,
      'An agent can make a graph from any other text: use `lmas graph build`.',
    );
  }
  if (tag === undefined || plan.format === 'Task Master') return plan;
  throw new LmasError(`Only Task Master has tags, and the format of ${name} is ${plan.format}.`, 'Leave --tag out.');
}

function toNode(task: Task): DraftNode {
  const { id, title, text, state, command, criteria } = task;
  const name = clip(title.split('\n', 1)[0] ?? id, 100);
  const keys = { name, description: text === name ? undefined : text };
  if (state !== 'open') return { id, comments: [SKIP_REASONS[state]], keys: { ...keys, skip: true } };
  const steps = task.steps.length + criteria.length > 0 ? task.steps : [title];
  const mayChangeNothing = task.hasSubtasks || (steps.length > 0 && steps.every((step) => ONLY_CHECKS.test(step)));
  const mentioned = command ? [] : mentionedCommands(task);
  return {
    id,
    keys: { ...keys, allow: mayChangeNothing ? ['no-change'] : [] },
    gate: { command, checklist: [...criteria, ...steps.map(asStatement)] },
    gateComments:
      mentioned.length > 0
        ? [
            'To have lmas run what the task mentions, uncomment this line:',
            `command: ${JSON.stringify(mentioned.join(' && '))}`,
          ]
        : [],
  };
}

function asStatement(step: string): string {
  return `${ONLY_CHECKS.test(step) ? 'As far as the files can show, this is done' : 'This is done'}: ${step}`;
}

/** Code in a sentence may be a name, an example or a command that is meant to fail, so it is offered and never run. */
function mentionedCommands({ steps, criteria }: Task): string[] {
  const runs = [...steps, ...criteria].filter(
    (step) => /^(re-?)?run\b|\bpass(es)?\b/i.test(step) && !/\b(fail|red\b)/i.test(step),
  );
  return runs.flatMap(inBackticks).filter((code) => /^[\w./-]+ /.test(code));
}

function adviceOn(tasks: Task[]): string[] {
  const open = tasks.filter(({ state }) => state === 'open');
  if (open.length === 0) return ['No task is open, so a loop would have nothing to do.'];
  const ids = open.filter((task) => !task.command && mentionedCommands(task).length > 0).map(({ id }) => id);
  if (ids.length === 0) return [];
  return [
    `Commands in the text of ${clip(ids.join(', '), 200)} are not gates. A comment at each gate shows what to add.`,
  ];
}

/** At least as many as the reader of the file will count: five for an edge, and at most twenty for a node's keys. */
function countValues({ nodes, edges }: Graph): number {
  return nodes.reduce((sum, { gate }) => sum + 20 + gate.checklist.length, 5 * edges.length);
}

function tooLarge(name: string, limit: string): LmasError {
  return new LmasError(`The graph of ${name} would be over the limit of ${limit}.`, 'Split it, and import each part.');
}
