import type { MarkedToken } from 'marked';
import { paragraphs } from '../../text.ts';
import { inBackticks, leftOut, lineage, type Section, sourceOf, withNested } from './outline.ts';
import type { Plan, Task } from './plan.ts';

/** `Task 2a: Title`, or the same with "Iteration" or a dash. */
const TASK_HEADING = /^(?:Task|Iteration) +(\d[\w.]*?) *(?:[:：]|\.?$|[.–—-] ) *(.*)/i;

/** "`make test`", "Backend: `make test`", or "Run `make lint` and `make test`". */
const COMMAND_ITEM = /^(?:\[[ x]\] )?(?:[^`:\n]{1,40}:\** *)?(?:run )?((?:`[^`]+`(?:,? and |,? then |, )?)+)/i;

export function isRalphex(sections: Section[]): boolean {
  return sections.some(isTaskHeading);
}

export function fromRalphex(sections: Section[]): Pick<Plan, 'tasks' | 'notes'> {
  const partsOfTask = new Map(sections.filter(isTaskHeading).map((heading) => [heading, [] as Section[]]));
  const validation: Section[] = [];
  const unused: Section[] = [];
  for (const section of sections) {
    const headings = lineage(section);
    const heading = headings.findLast(isTaskHeading);
    if (heading) partsOfTask.get(heading)?.push(section);
    else if (headings.some(({ title }) => /^validation commands:?$/i.test(title))) validation.push(section);
    else unused.push(section);
  }
  const tasks = [...partsOfTask].map(([heading, parts], stage) => toTask(heading, parts, stage));
  const notes = leftOut(unused, 'no task heading');

  const commands = validation.flatMap(({ blocks }) => blocks.flatMap(commandsIn)).filter(Boolean);
  if (validation.length > 0 && commands.length === 0) {
    notes.push('No command was taken from "Validation Commands". Put each in backticks, as an item of a list.');
  }
  // Only the last task gets them, as an earlier one may be meant to leave the tests failing.
  const last = tasks.findLast(({ state }) => state === 'open');
  if (last && commands.length > 0) last.command = commands.map(isolateCd).join('\n');
  return { tasks, notes };
}

function isTaskHeading({ title }: Section): boolean {
  return TASK_HEADING.test(title);
}

function toTask(heading: Section, parts: Section[], stage: number): Task {
  const [, id = '', name] = TASK_HEADING.exec(heading.title) ?? [];
  const title = name || heading.title;
  const boxes = parts.flatMap((part) => withNested(part.boxes));
  const steps = boxes.filter(({ isTicked }) => !isTicked).map(({ text }) => text);
  return {
    id,
    title,
    text: paragraphs(...parts.flatMap((part) => [part === heading ? title : part.title, sourceOf(part.blocks)])),
    state: boxes.length > 0 && steps.length === 0 ? 'finished' : 'open',
    criteria: [],
    steps,
    needs: [],
    order: { sequence: '', stage },
  };
}

function commandsIn(block: MarkedToken): string[] {
  if (block.type === 'list') return block.items.flatMap(({ text }) => inBackticks(COMMAND_ITEM.exec(text)?.[1] ?? ''));
  const isShell = block.type === 'code' && /^(|sh|bash|shell|zsh)$/.test(block.lang ?? '');
  return isShell ? [block.text.replace(/^\$ /gm, '').trim()] : [];
}

/** The commands become one script, and each was written to start in the project's root. */
function isolateCd(command: string): string {
  return /\bcd /.test(command) ? `(\n${command}\n)` : command;
}
