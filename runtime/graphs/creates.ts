import type { GraphNode } from '../../machines/graph/graph.ts';
import type { Topology } from '../../machines/graph/topology.ts';
import { asksToSetUp, namesAsWork } from '../../machines/node/concerns/task.ts';

/**
 * Whether the node or one that it waits for is meant to bring `name` about: a path, a program or a script that its
 * gate needs. It goes by the tasks' words, so that a misspelt name, which no task has, is told from work to come.
 */
export function isToBeCreated(topology: Topology, id: string, name: string): boolean {
  const found = new Set([id]);
  for (const to of found) {
    if (creates(topology.node(to), name)) return true;
    for (const { from } of topology.upstream(to)) found.add(from);
  }
  return false;
}

function creates({ name: title, description, gate }: GraphNode, name: string): boolean {
  const last = name.split('/').at(-1) ?? name;
  if (gate.filesExist.some((path) => path.split('/').includes(last))) return true;
  const word = `(?<![\\w-])${last.replace(/[^\w-]/g, '\\$&')}(?![\\w-])`;
  const task = `${title}.\n${description}`;
  if (name.includes('/')) return new RegExp(word, 'i').test(task);
  // "Add pytest tests" does not install pytest, and "build a tool" creates one.
  const plain = task
    .replace(new RegExp(`${word}\\W+(\\w+ )?(tests?|cases?|fixtures?)\\b(?! script| target)`, 'gi'), 'tests')
    .replace(/\bbuild(?= (an?|the) )/gi, 'create');
  return namesAsWork(plain, [name]) || asksToSetUp(plain, name);
}
