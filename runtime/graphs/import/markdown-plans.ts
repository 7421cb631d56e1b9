import { clip, firstLine, paragraphs } from '../../text.ts';
import { leftOut, lineage, outline, type Section, sourceOf, withNested } from './outline.ts';
import type { Plan, Task } from './plan.ts';
import { fromRalphex, isRalphex } from './ralphex.ts';
import { fromSpecKit, isSpecKit } from './spec-kit.ts';

const MOST_GOAL_CHARACTERS = 2000;

/** Spec Kit's tasks.md, a ralphex plan or a plain checklist. Undefined if it has neither checkboxes nor task headings. */
export function readMarkdownPlan(text: string): Plan | undefined {
  const sections = outline(text);
  const goal = goalOf(sections);
  if (isSpecKit(sections)) return { format: 'Spec Kit', goal, ...fromSpecKit(sections) };
  if (isRalphex(sections)) return { format: 'ralphex', goal, ...fromRalphex(sections) };
  const tasks = fromChecklist(sections);
  const underTicked = sections.map(({ title, boxes }) => ({
    title,
    boxes: boxes.flatMap((box) => (box.isTicked ? withNested(box.boxes) : [])),
  }));
  const notes = leftOut(underTicked, 'a ticked parent');
  return tasks.length > 0 ? { format: 'Markdown checklist', goal, tasks, notes } : undefined;
}

function goalOf(sections: Section[]): string {
  const title = sections.find(({ depth }) => depth === 1)?.title.replace(/^(Implementation )?(Tasks|Plan): */i, '');
  const summary = sections.find((section) => /^(overview|summary|goal)$/i.test(section.title));
  return clip([title, summary && sourceOf(summary.blocks)].filter(Boolean).join(': '), MOST_GOAL_CHARACTERS);
}

function fromChecklist(sections: Section[]): Task[] {
  const placed = sections.flatMap((section) => section.boxes.map((box) => ({ box, section })));
  return placed.map(({ box: { isTicked, text, rest, boxes }, section }, stage): Task => {
    const headings = lineage(section).filter(({ depth }) => depth > 1);
    const place = headings.map(({ title }) => title).join(' > ');
    const open = withNested(boxes).filter((box) => !box.isTicked);
    return {
      id: slugOf(firstLine(text)) || String(stage + 1),
      title: text,
      text: paragraphs(text, rest, place && `Part of: ${clip(place, 300)}`),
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
  const words = text.toLowerCase().match(/[\p{L}\p{M}\p{N}]{1,30}/gu) ?? [];
  return words.slice(0, 5).join('-');
}
