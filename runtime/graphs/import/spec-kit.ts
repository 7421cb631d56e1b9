import { clip, paragraphs } from '../../text.ts';
import { type Box, leftOut, lineage, type Section, sourceOf } from './outline.ts';
import type { Plan, Task } from './plan.ts';

/** `T012`, `T012a`, or an id of the same look such as `LINT-001`. `FR-001` and `CHK001` number other things. */
const ID = String.raw`(?:[Tt]-?\d+|TXXX|(?!CHK|N?FR-|[SA]C-)[A-Z]+-?0\d+)(?:\.\d+|[a-z])?`;

/** The id may be bold, in brackets or in backticks, and may follow tags such as `[P]`. */
const TASK = new RegExp(
  String.raw`^(?<before>(?:\[\w+\] *)*?)[*_[\x60]*(?<id>${ID})\b[*_\]\x60:.]*\s*(?:[–—-] )?(?<text>.*)`,
  's',
);

/** `T012`, `T012-T015`, `T012-015` or `T012 through T015`. */
const ID_OR_RANGE = new RegExp(String.raw`(${ID})(?: ?(?:[–—-]|\.\.\.?|to|through) ?(${ID}|\d{3,}))?`, 'g');

/** "depends on" and the like, with the ids that follow it. */
const DEPENDS = new RegExp(
  `(?:[Dd]epend(?:s|ent)? on|DEPENDS ON|Depends On|[Dd]epend(?:s|encies)|[Bb]locked by)[*: ]+((?:${ID_OR_RANGE.source}(?:[,&+/ ]|and)*)+)`,
  'g',
);

/** A task waits for all that come before it anyway, so a longer range would add only size. */
const MOST_OF_A_RANGE = 30;
const MOST_CONTEXT_CHARACTERS = 600;

export function isSpecKit(sections: Section[]): boolean {
  const isTask = ({ text, boxes }: Box): boolean =>
    /^T-?\d\d/i.test(TASK.exec(text)?.groups?.id ?? '') || boxes.some(isTask);
  return sections.some(({ boxes }) => boxes.some(isTask));
}

/** Tasks run in the order of the file, except that neighbours marked [P] under one heading do not wait for each other. */
export function fromSpecKit(sections: Section[]): Pick<Plan, 'tasks' | 'notes'> {
  const intros = new Map(sections.map((section) => [section, introOf(section)]));
  const found = sections.flatMap((section) => section.boxes.flatMap(tasksIn).map((task) => ({ ...task, section })));
  const ids = found.map(({ id }) => id);
  const positions = new Map(ids.map((id, position) => [id, position]));

  // A phase's acceptance criteria hold once all of it is done, so its last open task gets them.
  const lastOpen = new Map(
    found.flatMap((task) => (task.box.isTicked ? [] : lineage(task.section).map((around) => [around, task] as const))),
  );
  let stage = 0;
  let parallelIn: Section | undefined;
  const tasks = found.map((task): Task => {
    const { id, text, box, section } = task;
    const phases = lineage(section).filter(({ depth }) => depth > 1);
    const criteria = phases.flatMap((phase) => (lastOpen.get(phase) === task ? criteriaIn(intros.get(phase)) : []));
    const isParallel = task.isParallel && criteria.length === 0;
    if (!isParallel || parallelIn !== section) stage += 1;
    parallelIn = isParallel ? section : undefined;
    const context = phases.map((phase) =>
      clip([phase.title, intros.get(phase)].join('\n').trim(), MOST_CONTEXT_CHARACTERS),
    );
    const checks = box.boxes.filter((nested) => !nested.isTicked && !TASK.test(nested.text));
    const hasNestedTasks = box.boxes.some((nested) => TASK.test(nested.text));
    const title = text.replace(/^(\[\w+\] *)+/, '') || id;
    return {
      id,
      title,
      text: paragraphs(text, box.rest, context.length > 0 && `Part of: ${context.join('\n')}`),
      state: box.isTicked ? 'finished' : 'open',
      criteria,
      steps: [title, ...checks.map((check) => check.text)],
      needs: needsIn(hasNestedTasks ? text : paragraphs(text, box.rest), ids, positions),
      order: { sequence: '', stage },
    };
  });
  const unused = sections.map(({ title, boxes }) => ({
    title,
    boxes: boxes.filter((box) => tasksIn(box).length === 0),
  }));
  return { tasks, notes: leftOut(unused, 'no id') };
}

function tasksIn(box: Box): { id: string; text: string; isParallel: boolean; box: Box }[] {
  const { before = '', id, text = '' } = TASK.exec(box.text)?.groups ?? {};
  const nested = box.boxes.flatMap(tasksIn);
  if (!id) return nested;
  const [tags = ''] = /^(?:\[\w+\] *)*/.exec(before + text) ?? [];
  const isParallel = /\[P\]/i.test(tags);
  return [
    { id, text: isParallel ? (before + text).replace(/\[P\] */i, '') : before + text, isParallel, box },
    ...nested,
  ];
}

/** What a section says before its first checkbox, such as a phase's goal or that its tests must fail at first. */
function introOf({ blocks }: Section): string {
  const end = blocks.findIndex((block) => block.type === 'list' && /^ *- \[[ x]\] /m.test(block.raw));
  const intro = (end < 0 ? blocks : blocks.slice(0, end)).filter(({ type }) => type !== 'html');
  return sourceOf(intro).replace(/\n+/g, '\n');
}

/** The rest of the line after "Acceptance Criteria:", or the items of the list below it. */
function criteriaIn(intro = ''): string[] {
  const [, line = '', items = ''] =
    /^\**Acceptance Criteria[*: ]*(.*)((?:\n *(?:[-*+]|\d+\.) .*)*)/im.exec(intro) ?? [];
  return [line, ...items.split(/\n *(?:[-*+]|\d+\.) /)].filter(Boolean);
}

function needsIn(text: string, ids: string[], positions: Map<string, number>): string[] {
  const lists = [...text.matchAll(DEPENDS)].map(([, list]) => list).join(' ');
  return [...lists.matchAll(ID_OR_RANGE)].flatMap(([, first = '', typed = first]) => {
    const last = /^\d/.test(typed) ? first.replace(/\d.*/, typed) : typed;
    const [start, end] = [positions.get(first), positions.get(last)];
    if (start === undefined || end === undefined || end < start) return [first, last];
    return ids.slice(Math.max(start, end + 1 - MOST_OF_A_RANGE), end + 1);
  });
}
