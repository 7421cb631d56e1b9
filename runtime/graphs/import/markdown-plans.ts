import type { MarkedToken } from 'marked';
import { clip, counted, firstLine } from '../../text.ts';
import { quoted } from '../problem.ts';
import { type Box, lineage, outline, type Section, sourceOf } from './outline.ts';
import { type Plan, paragraphs, type Task } from './plan.ts';
import { isSpecKit, specKitTasks } from './spec-kit.ts';

const TASK_HEADING = /^(?:Task|Iteration) +(\d[\w.]*?) *(?:[:：]|\.?$|[.–—-] ) *(.*)/i;

const MOST_GOAL_CHARACTERS = 2000;

/** Spec Kit's tasks.md, a ralphex plan or a plain checklist. Undefined if it has neither checkboxes nor task headings. */
export function readMarkdownPlan(text: string): Plan | undefined {
  const sections = outline(text);
  const goal = goalOf(sections);
  if (isSpecKit(sections)) {
    const { tasks, unused } = specKitTasks(sections);
    return { format: 'Spec Kit', goal, tasks, notes: leftOut(unused, 'no id') };
  }
  if (sections.some(({ title }) => TASK_HEADING.test(title)))
    return { format: 'ralphex', goal, ...fromRalphex(sections) };
  const tasks = fromChecklist(sections);
  return tasks.length > 0 ? { format: 'Markdown checklist', goal, tasks, notes: [] } : undefined;
}

function goalOf(sections: Section[]): string {
  const title = sections.find(({ depth }) => depth === 1)?.title.replace(/^(Implementation )?(Tasks|Plan): */i, '');
  const summary = sections.find((section) => /^(overview|summary|goal)$/i.test(section.title));
  return clip(paragraphs(title, summary && sourceOf(summary.blocks)), MOST_GOAL_CHARACTERS);
}

function fromRalphex(sections: Section[]): Pick<Plan, 'tasks' | 'notes'> {
  const parts = new Map<Section | undefined, Section[]>([[undefined, []]]);
  for (const section of sections) {
    const heading = lineage(section).findLast(({ title }) => TASK_HEADING.test(title));
    parts.get(heading)?.push(section) ?? parts.set(heading, [section]);
  }
  const tasks = [...parts].flatMap(([heading, own], stage): Task[] => {
    if (!heading) return [];
    const [, id = '', name] = TASK_HEADING.exec(heading.title) ?? [];
    const title = name || heading.title;
    const boxes = own.flatMap((section) => withNested(section.boxes));
    const open = boxes.filter(({ isTicked }) => !isTicked);
    const texts = own.flatMap((section) => [section === heading ? title : section.title, sourceOf(section.blocks)]);
    const state = boxes.length > 0 && open.length === 0 ? 'finished' : 'open';
    const steps = open.map((box) => box.text);
    return [
      { id, title, text: paragraphs(...texts), state, criteria: [], steps, needs: [], order: { sequence: '', stage } },
    ];
  });

  const outside = parts.get(undefined) ?? [];
  const validation = outside.filter((section) =>
    lineage(section).some(({ title }) => /^validation commands:?$/i.test(title)),
  );
  const commands = validation.flatMap(({ blocks }) => blocks.flatMap(commandsIn));
  const notes = leftOut(
    outside.filter((section) => !validation.includes(section)),
    'no task heading',
  );
  // Only the last task gets them, as an earlier one may be meant to leave the tests failing.
  const last = tasks.findLast(({ state }) => state === 'open');
  if (last && commands.length > 0) last.command = commands.join('\n');
  if (validation.length > 0 && commands.length === 0) {
    notes.push('No command was taken from "Validation Commands". Put each in backticks, as an item of a list.');
  }
  return { tasks, notes };
}

/** A block of shell, or list items such as "`make test`" and "Backend: `make test`". */
function commandsIn(block: MarkedToken): string[] {
  const scripts =
    block.type === 'list'
      ? block.items.flatMap(({ text }) => /^(?:\[[ x]\] )?(?:[^`:\n]{1,40}:\** *)?`([^`]+)`/.exec(text)?.[1] ?? [])
      : block.type === 'code' && /^(|sh|bash|shell|zsh)$/.test(block.lang ?? '')
        ? [block.text.replace(/^\$ /gm, '').trim()]
        : [];
  // Each was written to start in the project's root.
  return scripts.filter(Boolean).map((script) => (/\bcd /.test(script) ? `(\n${script}\n)` : script));
}

function fromChecklist(sections: Section[]): Task[] {
  const placed = sections.flatMap((section) => section.boxes.map((box) => ({ box, section })));
  return placed.map(({ box: { isTicked, text, rest, boxes }, section }, stage): Task => {
    const headings = lineage(section).filter(({ depth }) => depth > 1);
    const open = withNested(boxes).filter((box) => !box.isTicked);
    return {
      id: slugOf(firstLine(text)) || String(stage + 1),
      title: text,
      text: paragraphs(
        text,
        rest,
        headings.length > 0 && `Part of: ${clip(headings.map(({ title }) => title).join(' > '), 300)}`,
      ),
      state: isTicked ? 'finished' : 'open',
      criteria: [],
      steps: [text, ...open.map((box) => box.text)],
      needs: [],
      order: { sequence: '', stage },
    };
  });
}

/** From the words and not the position, so that a node keeps its id when the list grows and is imported again. */
function slugOf(text: string): string {
  const words =
    text
      .slice(0, 200)
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}]{1,30}/gu) ?? [];
  return words.slice(0, 5).join('-');
}

function withNested(boxes: Box[]): Box[] {
  return boxes.flatMap((box) => [box, ...withNested(box.boxes)]);
}

function leftOut(sections: Pick<Section, 'title' | 'boxes'>[], lack: string): string[] {
  return sections.flatMap(({ title, boxes }) => {
    const open = boxes.filter(({ isTicked }) => !isTicked).length;
    return open > 0 ? `Left out under ${quoted(title)}: ${counted(open, 'open item')} with ${lack}.` : [];
  });
}
