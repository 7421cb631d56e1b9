import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import * as z from 'zod';
import { commaList, Flag, list, Text } from '../../../machines/graph/typed.ts';
import { describeIssues } from '../../../machines/result-block.ts';
import { LmasError } from '../../errors.ts';
import { paragraphs } from '../../text.ts';
import { quoted } from '../problem.ts';
import type { Plan, Task } from './plan.ts';

const OptionalText = Text.nullish().transform((text) => text || undefined);

const Story = z.object({
  id: OptionalText,
  title: OptionalText,
  description: OptionalText,
  notes: OptionalText,
  acceptanceCriteria: list(Text),
  priority: OptionalText,
  passes: Flag.nullish(),
  dependsOn: z.null().optional().or(commaList(Text)),
});

const Prd = z.object({
  name: OptionalText,
  project: OptionalText,
  description: OptionalText,
  userStories: z.array(Story),
});

const Subtask = z.object({
  id: OptionalText,
  title: OptionalText,
  description: OptionalText,
  details: OptionalText,
  testStrategy: list(Text),
  acceptanceCriteria: list(Text),
  status: OptionalText,
  dependencies: commaList(Text),
});
type Subtask = z.infer<typeof Subtask>;

const Tag = z.object({ tasks: z.array(Subtask.extend({ subtasks: list(Subtask) })) });

const STATES = new Map<string | undefined, Task['state']>([
  ['done', 'finished'],
  ['completed', 'finished'],
  ['cancelled', 'cancelled'],
  ['canceled', 'cancelled'],
  ['deferred', 'deferred'],
]);

const PRIORITY_WORDS = ['critical', 'high', 'medium', 'low'];

/** Ralph's prd.json or Task Master's tasks.json. Undefined for any other JSON. */
export function readJsonPlan(name: string, text: string, tag: string | undefined): Plan | undefined {
  const data = parseData(name, text);
  const check = <T>(schema: z.ZodType<T>, value: unknown): T => {
    const parsed = schema.safeParse(value);
    if (parsed.success) return parsed.data;
    throw new LmasError(`${name} cannot be imported: ${describeIssues(parsed.error)}.`, 'Correct it and try again.');
  };
  if (holds(data, 'userStories')) return fromRalph(check(Prd, data));

  // Older files have no tags, and Task Master reads them as the tag "master".
  const tags = new Map(
    Object.entries(holds(data, 'tasks') ? { master: data } : (data ?? {})).filter(([, value]) => holds(value, 'tasks')),
  );
  if (tags.size === 0) return undefined;
  const names = [...tags.keys()];
  const chosen = tag ?? (names.length === 1 ? names[0] : 'master') ?? '';
  const others = names.filter((other) => other !== chosen).map(quoted);
  const tasks = tags.has(chosen) ? check(Tag, tags.get(chosen)).tasks : undefined;
  if (!tasks || (tasks.length === 0 && others.length > 0)) {
    throw new LmasError(
      `${name} has no tasks under the tag ${quoted(chosen)}.`,
      `Give --tag one of: ${others.join(', ')}.`,
    );
  }
  return {
    format: 'Task Master',
    goal: `Complete the tasks of the tag "${chosen}" in ${name}`,
    tasks: tasks.flatMap(({ subtasks, ...task }, index) => withSubtasks(task.id ?? String(index + 1), task, subtasks)),
    notes:
      tag === undefined && others.length > 0
        ? [`Only the tag "master" was imported. --tag takes another: ${others.join(', ')}.`]
        : [],
  };
}

/** Comments and trailing commas are read past. A file that is cut short is not repaired, as that would drop tasks. */
function parseData(name: string, text: string): unknown {
  const errors: ParseError[] = [];
  const data: unknown = parse(text, errors, { allowTrailingComma: true });
  if (!errors[0]) return data;
  const line = text.slice(0, errors[0].offset).split('\n').length;
  const fault = printParseErrorCode(errors[0].error)
    .replace(/\B[A-Z]/g, ' $&')
    .toLowerCase();
  throw new LmasError(`${name} is not valid JSON: ${fault} on line ${line}.`, 'Correct it and try again.');
}

function holds(data: unknown, key: string): boolean {
  return Array.isArray((data as Record<string, unknown> | null | undefined)?.[key]);
}

function fromRalph({ name, project, description, userStories }: z.infer<typeof Prd>): Plan {
  const statesDependencies = userStories.some(({ dependsOn }) => dependsOn);
  const tasks = userStories
    .map((story, index) => ({ ...story, id: story.id ?? String(index + 1), rank: rankOf(story.priority) }))
    .sort((one, other) => one.rank - other.rank)
    .map(
      ({ id, title = id, ...story }, stage): Task => ({
        id,
        title,
        text: paragraphs(story.description ?? title, story.notes && `Notes: ${story.notes}`),
        state: story.passes ? 'finished' : 'open',
        criteria: story.acceptanceCriteria,
        steps: [],
        needs: story.dependsOn ?? [],
        order: statesDependencies ? undefined : { sequence: '', stage },
      }),
    );
  return { format: 'Ralph', goal: [name ?? project, description].filter(Boolean).join(': '), tasks, notes: [] };
}

/** `1`, `P1` or `high`. The lowest runs first, and a story with none last. */
function rankOf(priority = ''): number {
  const word = PRIORITY_WORDS.indexOf(priority.toLowerCase());
  return word >= 0 ? word : Number(/-?\d+(\.\d+)?/.exec(priority)?.[0] ?? Number.MAX_SAFE_INTEGER);
}

/** The subtasks come first, each after all that their parent needs. The parent then waits for them. */
function withSubtasks(id: string, typed: Subtask, subtasks: Subtask[]): Task[] {
  const parent = fromTaskMaster(id, typed);
  const fullId = (own: string): string => (own.startsWith(`${id}.`) ? own : `${id}.${own}`);
  const ownIds = subtasks.map((subtask, index) => subtask.id ?? String(index + 1));
  const siblings = new Set(ownIds);
  const statesDependencies = subtasks.some(({ dependencies }) => dependencies.length > 0);
  const children = subtasks.map((subtask, stage): Task => {
    const child = fromTaskMaster(fullId(ownIds[stage] ?? ''), subtask);
    // A bare id means a sibling if there is one, and otherwise a task.
    const needs = child.needs.map((need) => (siblings.has(need) && fullId(need) !== child.id ? fullId(need) : need));
    return {
      ...child,
      text: paragraphs(
        child.text,
        `This is one part of task ${id}: ${parent.title}. ${typed.description ?? ''}`.trim(),
      ),
      state: parent.state === 'open' || child.state === 'finished' ? child.state : parent.state,
      needs: [...parent.needs, ...needs.filter((need) => need !== id)],
      order: statesDependencies ? undefined : { sequence: id, stage },
    };
  });
  if (children.length === 0) return [parent];
  const text = paragraphs(parent.text, 'Its subtasks came before this node. Do only what they have left undone.');
  return [
    ...children,
    { ...parent, text, needs: [...parent.needs, ...children.map((child) => child.id)], hasSubtasks: true },
  ];
}

function fromTaskMaster(id: string, { title = id, description, details, status, ...task }: Subtask): Task {
  const strategy = task.testStrategy.join('\n');
  return {
    id,
    title,
    text: paragraphs(description ?? title, details, strategy && `How to test it: ${strategy}`),
    state: STATES.get(status?.toLowerCase()) ?? 'open',
    criteria: task.acceptanceCriteria,
    steps: [paragraphs(title, description).replace('\n\n', ': ')],
    needs: task.dependencies,
  };
}
