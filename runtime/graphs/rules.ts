import { type Cycle, findCycles, type Link } from '../../machines/graph/cycles.ts';
import type { Gate, Graph } from '../../machines/graph/graph.ts';
import { type GraphFile, NodeId, spelledAs, TypedEdge, TypedNode } from '../../machines/graph/graph-file.ts';
import { modelFault } from '../../machines/graph/models.ts';
import { parseOption } from '../../machines/run/slurm/options.ts';
import { counted } from '../text.ts';
import { type Finding, nearest, type Path, quoted } from './problem.ts';

/** Each suggestion compares a name with every id, so without a bound they would make the check quadratic. */
const MOST_SUGGESTIONS = 100;

/**
 * What a schema cannot say. It reads the data as typed, piece by piece, so that a mistyped value in one place does
 * not hide a cycle in another.
 */
export function checkRules(nodes: Map<string, unknown>, edges: unknown): Finding[] {
  const items = [edges].flat().map((edge, index) => ({ edge, path: ['graph', 'edges', index] }));
  const spell = spelledAs(nodes.keys());
  const links = items.map(({ edge, path }) => ({
    from: spell(endOf(edge, 'from')),
    to: spell(endOf(edge, 'to')),
    path,
  }));
  const joined = links.filter(({ from, to }) => from && to && nodes.has(from) && nodes.has(to));
  return [
    ...[...nodes].flatMap(([id, node]) => checkGate(id, node)),
    ...items.flatMap(({ edge, path }) => checkFallback(edge, path)),
    ...checkEnds(nodes, links),
    ...checkRepeats(joined),
    ...findCycles(nodes.keys(), joined).map(describeCycle),
  ];
}

/** If neither the model nor the file names an agent, `--agent` still may, so a missing provider is only a warning. */
export function checkModels({ agent, graph, model_overrides }: GraphFile): Finding[] {
  const placed = [
    ...Object.entries(model_overrides).map(([role, model]) => ({ model, path: ['model_overrides', role] })),
    ...[...graph.nodes].map(([id, node]) => ({
      model: node.model_override,
      path: ['graph', 'nodes', id, 'model_override'],
    })),
  ];
  return placed.flatMap(({ model = {}, path }): Finding[] => {
    const fault = modelFault(model, agent ?? 'opencode');
    if (!fault) return [];
    return [{ severity: (model.agent ?? agent) ? 'error' : 'warning', path, message: `${fault.what} ${fault.fix}` }];
  });
}

/** The root's `npm test` would pass a broken package. A command that names the package's folder knows where it runs. */
export function checkPackage({ nodes }: Graph, folder: string): Finding[] {
  const [first, ...others] = nodes.filter(
    ({ skip, gate: { command, dir } }) => !skip && command && dir === undefined && !command.includes(folder),
  );
  if (!first) return [];
  const gates = others.length > 0 ? `this gate and ${counted(others.length, 'other')} like it` : 'this gate';
  const message = `This graph is kept in the package ${folder}, but a command runs in the project's root. Add "dir: ${folder}" to ${gates}, or "dir: ." if the root is meant.`;
  return [{ severity: 'warning', path: ['graph', 'nodes', first.id, 'gate', 'command'], inKey: true, message }];
}

type PlacedLink = Link & { path: Path };

/** Empty if it is missing or mistyped, which the schema reports. */
function endOf(edge: unknown, end: keyof Link): string {
  return NodeId.safeParse(edge instanceof Map ? edge.get(end) : undefined).data ?? '';
}

function checkGate(id: string, typed: unknown): Finding[] {
  const node = TypedNode.safeParse(typed).data;
  if (!node) return [];
  const { checklist, files_exist, command, dir, on, sbatch } = node.gate;
  const path = ['graph', 'nodes', id];
  const findings = checkSbatch(sbatch, on, [...path, 'gate', 'sbatch']);
  if (dir !== undefined && !command) {
    const message =
      'This gate has no command, and "dir" is only where a command runs. Write files_exist from the project\'s root, and remove "dir".';
    findings.push({ severity: 'warning', path: [...path, 'gate', 'dir'], inKey: true, message });
  }
  if (node.skip || command || checklist.length + files_exist.length > 0) return findings;
  const message = `Node ${quoted(id)} has no gate, so nothing shows that its task was done. Add a gate with a command, files_exist or a checklist.`;
  return [...findings, { severity: 'warning', path, inKey: true, message }];
}

/** Otherwise a bad option would be found only once the node's work is done. */
function checkSbatch(options: string[], on: Gate['on'], path: Path): Finding[] {
  if (options.length > 0 && on !== 'slurm') {
    const message = 'This gate has sbatch options, but its command would run here. Add "on: slurm".';
    return [{ severity: 'error', path, inKey: true, message }];
  }
  return options.flatMap((option, index): Finding[] => {
    const parsed = parseOption(option);
    if (!('problem' in parsed)) return [];
    const message = `The sbatch option ${quoted(option)} ${parsed.problem}. The options are listed in docs/slurm.md.`;
    return [{ severity: 'error', path: [...path, index], message }];
  });
}

function checkFallback(typed: unknown, path: Path): Finding[] {
  const edge = TypedEdge.safeParse(typed).data;
  if (!edge?.fallback || edge.type === 'soft') return [];
  const message = 'A hard edge never uses its fallback. Add "type: soft", or remove the fallback.';
  return [{ severity: 'warning', path: [...path, 'fallback'], inKey: true, message }];
}

function checkEnds(nodes: Map<string, unknown>, links: PlacedLink[]): Finding[] {
  const ids = [...nodes.keys()];
  const guesses = new Map<string, string | undefined>();
  return links.flatMap((link) =>
    (['from', 'to'] as const).flatMap((end): Finding[] => {
      const id = link[end];
      if (!id || nodes.has(id)) return [];
      if (!guesses.has(id) && guesses.size < MOST_SUGGESTIONS) guesses.set(id, nearest(id, ids));
      const guess = guesses.get(id);
      const fix = guess ? `Did you mean ${quoted(guess)}?` : 'Add it to graph.nodes, or remove the edge.';
      return [{ severity: 'error', path: [...link.path, end], message: `Unknown node ${quoted(id)}. ${fix}` }];
    }),
  );
}

function checkRepeats(links: PlacedLink[]): Finding[] {
  const seen = new Set<string>();
  return links.flatMap(({ from, to, path }): Finding[] => {
    const pair = `${from}\n${to}`;
    const isRepeat = seen.has(pair);
    seen.add(pair);
    if (!isRepeat) return [];
    const message = `There is already an edge from ${quoted(from)} to ${quoted(to)}, and both apply. Keep one.`;
    return [{ severity: 'warning', path, message }];
  });
}

function describeCycle({ closing, ids, length }: Cycle<PlacedLink>): Finding {
  const rest = length > ids.length ? [`(${length - ids.length} more)`] : [];
  const way = [...ids, ...rest, closing.to].join(' → ');
  const message = `This edge closes a cycle, so none of its nodes can start: ${way}. Remove one of its edges.`;
  return { severity: 'error', path: closing.path, message };
}
