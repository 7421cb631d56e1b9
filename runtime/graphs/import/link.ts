import { findCycles, type Link } from '../../../machines/graph/cycles.ts';
import { spelledAs } from '../../../machines/graph/graph-file.ts';
import { clip, oneLine } from '../../text.ts';
import { quoted } from '../problem.ts';
import type { Task } from './plan.ts';

/** Between two stages that would need more edges than this, the first task of the later one waits on behalf of the rest. */
const MOST_EDGES_BETWEEN_STAGES = 100;

/** Gives every task an id of its own, and the open ones edges with no cycle. What it has to change is in `notes`. */
export function linkTasks(typed: Task[]): { tasks: Task[]; edges: Link[]; notes: string[] } {
  const notes = new Set<string>();
  const tasks = withUniqueIds(typed, notes);
  const stated = withoutCycles(tasks, statedEdges(tasks, notes), notes);
  const open = afterTheirNeeds(tasks, stated).filter(({ state }) => state === 'open');
  const edges = new Map([...stated, ...orderEdges(open)].map((edge) => [`${edge.from}\n${edge.to}`, edge]));
  const positions = new Map(tasks.map(({ id }, position) => [id, position]));
  const byTarget = (one: Link, other: Link): number => (positions.get(one.to) ?? 0) - (positions.get(other.to) ?? 0);
  return { tasks, edges: [...edges.values()].sort(byTarget), notes: [...notes] };
}

function tidyId(id: string): string {
  const line = clip(oneLine(id).replaceAll('\t', ' ').normalize(), 190).trim();
  // In YAML, the key "<<" merges.
  return line === '' || line === '<<' ? 'task' : line;
}

function withUniqueIds(tasks: Task[], notes: Set<string>): Task[] {
  const taken = new Set(tasks.map(({ id }) => tidyId(id)));
  const counts = new Map<string, number>();
  return tasks.map((task) => {
    const id = tidyId(task.id);
    let count = (counts.get(id) ?? 0) + 1;
    while (count > 1 && taken.has(`${id}-${count}`)) count += 1;
    counts.set(id, count);
    if (count === 1) return { ...task, id };
    notes.add(
      `The id ${quoted(id)} is repeated, so the task ${quoted(task.title)} is now ${quoted(`${id}-${count}`)}.`,
    );
    return { ...task, id: `${id}-${count}` };
  });
}

/** A finished task is skipped, and a hard edge from it would skip the next one too. So it has no edges. */
function statedEdges(tasks: Task[], notes: Set<string>): Link[] {
  const states = new Map(tasks.map(({ id, state }) => [id, state]));
  const spell = spelledAs(states.keys());
  return tasks.flatMap(({ id: to, state, needs }) =>
    needs.flatMap((need): Link[] => {
      const from = spell(tidyId(need));
      const needed = states.get(from);
      if (!needed) notes.add(`${quoted(to)} depends on ${quoted(from)}, which is no task here. That was left out.`);
      if (state !== 'open') return [];
      if (needed === 'deferred')
        notes.add(`${quoted(to)} will be skipped, as it depends on the deferred ${quoted(from)}.`);
      return needed === 'open' || needed === 'deferred' ? [{ from, to }] : [];
    }),
  );
}

function withoutCycles(tasks: Task[], edges: Link[], notes: Set<string>): Link[] {
  const ids = tasks.map(({ id }) => id);
  const closing = new Set(findCycles(ids, edges).map((cycle) => cycle.closing));
  for (const { from, to } of closing) {
    notes.add(`${quoted(to)} depends on ${quoted(from)}, which closes a cycle. That was left out.`);
  }
  return edges.filter((edge) => !closing.has(edge));
}

/** Moves each task down to just after the last that it needs, so that no edge for the order can close a cycle. */
function afterTheirNeeds(tasks: Task[], edges: Link[]): Task[] {
  // A task's own place in the file counts as one more thing that it waits for.
  const waits = new Map(tasks.map((task) => [task.id, { task, count: 1, dependants: [] as string[] }]));
  for (const { from, to } of edges) {
    waits.get(from)?.dependants.push(to);
    const wait = waits.get(to);
    if (wait) wait.count += 1;
  }
  const order: Task[] = [];
  const released = tasks.map(({ id }) => id).reverse();
  for (let id = released.pop(); id !== undefined; id = released.pop()) {
    const wait = waits.get(id);
    if (!wait || --wait.count > 0) continue;
    order.push(wait.task);
    released.push(...wait.dependants.toReversed());
  }
  return order;
}

function orderEdges(tasks: Task[]): Link[] {
  const sequences = new Map<string, { stage: number; ids: string[] }[]>();
  for (const { id, order } of tasks) {
    if (!order) continue;
    const stages = sequences.get(order.sequence) ?? [];
    if (stages.at(-1)?.stage !== order.stage) stages.push({ stage: order.stage, ids: [] });
    stages.at(-1)?.ids.push(id);
    sequences.set(order.sequence, stages);
  }
  return [...sequences.values()].flatMap((stages) =>
    stages.flatMap(({ ids }, index) => joinStages(stages[index - 1]?.ids ?? [], ids)),
  );
}

function joinStages(before: string[], after: string[]): Link[] {
  const join = (froms: string[], tos: string[]): Link[] => tos.flatMap((to) => froms.map((from) => ({ from, to })));
  if (before.length <= 1 || before.length * after.length <= MOST_EDGES_BETWEEN_STAGES) return join(before, after);
  return [...join(before, after.slice(0, 1)), ...join(after.slice(0, 1), after.slice(1))];
}
