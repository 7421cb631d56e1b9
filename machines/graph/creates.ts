import type { GraphNode } from './graph.ts';
import type { Topology } from './topology.ts';

const INSTALLS = /\b(install|set ?up|add|create|build|write|implement)/i;

/**
 * Whether the node or one that it waits for is meant to bring `name` about: a path, a program or a script that its
 * gate needs. It goes by the tasks' words, so that a misspelt name, which no task has, is told from work to come.
 */
export function isToBeCreated(topology: Topology, id: string, name: string): boolean {
  const last = name.split('/').at(-1) ?? name;
  const asWord = new RegExp(`(?<![\\w-])${last.replace(/[^\w-]/g, '\\$&')}(?![\\w-])`, 'i');
  const creates = ({ name: title, description, gate }: GraphNode): boolean =>
    gate.filesExist.some((path) => path.split('/').includes(last)) ||
    [title, ...description.split(/[.;:]\s|\n/)].some(
      // A task that only says to run `pytest` does not install it.
      (sentence) => asWord.test(sentence) && (name.includes('/') || INSTALLS.test(sentence)),
    );
  const found = new Set([id]);
  for (const to of found) {
    if (creates(topology.node(to))) return true;
    for (const { from } of topology.upstream(to)) found.add(from);
  }
  return false;
}
