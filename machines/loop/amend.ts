import { runOrder } from '../graph/frontier.ts';
import type { Gate, Graph, GraphNode } from '../graph/graph.ts';
import { Topology } from '../graph/topology.ts';
import { concernsOf } from './concerns.ts';
import { areChangesKnown, checkChangers } from './final-check.ts';
import type { LoopState, NodeState } from './state.ts';

/**
 * What taking up a changed graph does to each node. A `changed` node has not reached its gate yet, and just goes on with
 * its new definition. A `rechecked` node has its new gate run on the work that is there. A `reopened` node starts afresh.
 */
export type Amendment = Record<'kept' | 'changed' | 'rechecked' | 'reopened' | 'added' | 'removed', string[]>;

type Fate = keyof Amendment;

export function planAmendment(state: LoopState, graph: Graph): Amendment {
  const topology = new Topology(graph);
  const fates = new Map<string, Fate>();
  // A task that was ticked in its plan comes back from an import with `skip: true`, and with no gate and no edges.
  const isTicked = ({ id, skip }: GraphNode): boolean =>
    skip && topology.upstream(id).length === 0 && state.nodes.get(id)?.snapshot.value === 'done';
  const ticked = new Set(graph.nodes.filter(isTicked).map(({ id }) => id));
  // A node's fate follows from those of the nodes before it.
  for (const spec of runOrder(topology)) {
    const node = state.nodes.get(spec.id);
    const upstream = topology.upstream(spec.id).map(({ from }): Fate => {
      const fate = fates.get(from) ?? 'kept';
      // Work that was done without a failed node's result has to be done again with it.
      return fate === 'rechecked' && state.frontier.status(from) !== 'DONE' ? 'reopened' : fate;
    });
    if (!node || ticked.has(spec.id)) fates.set(spec.id, node ? 'kept' : 'added');
    else {
      const oldTask = taskOf(node.spec, state.opening.graph, state.topology, ticked);
      fates.set(spec.id, fateOf(node, spec, oldTask === taskOf(spec, graph, topology, ticked), upstream));
    }
  }
  const withFate = (fate: Fate): string[] => graph.nodes.map(({ id }) => id).filter((id) => fates.get(id) === fate);
  return {
    kept: withFate('kept'),
    changed: withFate('changed'),
    rechecked: withFate('rechecked'),
    reopened: withFate('reopened'),
    added: withFate('added'),
    removed: [...state.nodes.keys()].filter((id) => !topology.has(id)),
  };
}

/** Whether taking the node out of the graph would hide a concern, or a changed check that no gate has run with. */
export function wouldHideConcern(state: LoopState, node: NodeState): boolean {
  const isUnchecked =
    node.snapshot.value !== 'done' && checkChangers(state).includes(node) && !areChangesKnown(state, node);
  return isUnchecked || concernsOf(state, node).open.length > 0;
}

function fateOf(
  { spec: old, snapshot, attempts }: NodeState,
  spec: GraphNode,
  isSameTask: boolean,
  upstream: Fate[],
): Fate {
  if (snapshot.value === 'pending') return isSameTask && gateOf(old.gate) === gateOf(spec.gate) ? 'kept' : 'changed';
  const isDone = snapshot.value === 'done';
  if (!isSameTask || (old.skip !== spec.skip && !isDone)) return 'reopened';
  if (upstream.some((fate) => fate === 'reopened' || fate === 'added')) return 'reopened';
  if (upstream.includes('rechecked')) return isDone ? 'rechecked' : 'reopened';
  if (gateOf(old.gate) === gateOf(spec.gate)) return 'kept';
  // Starting anew would start its job a second time.
  if (snapshot.value === 'sleeping') return 'changed';
  const hasWork = snapshot.value !== 'skipped' && attempts.some(({ summary }) => summary !== undefined);
  return hasWork ? 'rechecked' : 'reopened';
}

function taskOf(
  { id, description, skills, constraints }: GraphNode,
  graph: Graph,
  topology: Topology,
  ticked: Set<string>,
): string {
  const edges = topology
    .upstream(id)
    .filter(({ from }) => !ticked.has(from))
    .map(({ from, type, category, fallback }) => JSON.stringify([from, type, category, fallback]));
  return JSON.stringify([description, skills, [...graph.constraints, ...constraints].sort(), edges.sort()]);
}

function gateOf({ checklist, filesExist, command, dir, timeoutMs, on, sbatch }: Gate): string {
  return JSON.stringify([checklist, filesExist, command, dir, timeoutMs, on, sbatch]);
}
