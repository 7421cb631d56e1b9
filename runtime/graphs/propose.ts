import { relative } from 'node:path';
import type { Graph, GraphNode } from '../../machines/graph/graph.ts';
import { parseResultBlock } from '../../machines/result-block.ts';
import { LmasError } from '../errors.ts';
import { readInput } from '../system/input.ts';
import { renderAsset } from '../template.ts';
import { oneLine, printable, quoteLines } from '../text.ts';
import { checkGraph } from './check.ts';
import { citationFault } from './citations.ts';
import { cannotFail } from './gate-script.ts';
import { setupCommand } from './packages.ts';
import { quoted } from './problem.ts';
import { Proposal, toDraft } from './proposal.ts';
import { toYaml } from './write.ts';

/** One turn of a read-only agent. Every call goes to the same session. */
export type Ask = (prompt: string) => Promise<string>;

/** A plan, a spec or a task list. `name` is its path from the project's root. */
export type Source = { path: string; name: string; text: string };

/** `text` is a graph file, and `graph` is what it reads as. */
export type Proposed = { text: string; graph: Graph };

export const TURN_TIMEOUT_MS = 15 * 60_000;
const MOST_ANSWERS = 3;
const MOST_FAULTS_SENT = 30;
/** The whole source goes into one prompt. */
const MOST_SOURCE_BYTES = 300_000;

export function readSource(root: string, path: string): Source {
  return sourceOf(root, path, readInput(path, relative(root, path)).text);
}

export function sourceOf(root: string, path: string, text: string): Source {
  const name = relative(root, path);
  if (text.trim() === '') throw new LmasError(`${name} is empty.`, 'Describe the work in it first.');
  if (Buffer.byteLength(text) > MOST_SOURCE_BYTES) {
    throw new LmasError(`${name} is over the limit of 300 kB for a source.`, 'Build a graph from each part of it.');
  }
  return { path, name, text };
}

/** Asks for a graph, and sends its faults back until it has none or the answers run out. Writes nothing. */
export async function proposeGraph(ask: Ask, root: string, source: Source): Promise<Proposed> {
  let prompt = renderAsset('runtime/graphs/templates/build.md', {
    root: oneLine(root),
    name: oneLine(source.name),
    document: quoteLines(numberLines(source.text)),
  });
  for (let answers = 1; ; answers += 1) {
    const judged = judge(await ask(prompt), root, source);
    if (!Array.isArray(judged)) return judged;
    if (answers === MOST_ANSWERS) {
      throw new LmasError(
        `The agent gave no valid graph in ${MOST_ANSWERS} answers. In the last: ${judged.slice(0, 3).join(' ')}`,
        'Nothing was written. Try again, perhaps with another model.',
        3,
      );
    }
    const faults = judged.slice(0, MOST_FAULTS_SENT).map((fault) => `- ${oneLine(fault)}`);
    prompt = renderAsset('runtime/graphs/templates/repair.md', { faults: faults.join('\n') });
  }
}

/** The graph or its faults. What is only a warning to a person, such as a node with no gate, is a fault here. */
function judge(answer: string, root: string, source: Source): Proposed | string[] {
  const block = parseResultBlock(answer, 'LMAS_RESULT', Proposal);
  if (!block.ok) return [block.problem];
  const text = toYaml(toDraft(block.value, source.name, setupCommand(root)));
  const { graph, problems } = checkGraph(text);
  const constraints = [block.value, ...block.value.nodes].flatMap((holder) => holder.constraints ?? []);
  const faults = [
    ...problems.map(({ message }) => message),
    ...constraints.flatMap((constraint) => citationFault(constraint.trim(), root, source.path) ?? []),
    ...(graph?.nodes.flatMap(gateFaults) ?? []),
  ];
  return graph && faults.length === 0 ? { text, graph } : faults;
}

function gateFaults({ id, gate: { command, dir = '', sbatch } }: GraphNode): string[] {
  if (command === undefined) return [];
  const subject = `The gate of node ${quoted(id)}`;
  // The user approves the commands by reading them, so what is shown must be all that runs.
  if ([command, dir, ...sbatch].some((text) => printable(text) !== text)) {
    return [`${subject} holds control characters. Remove them.`];
  }
  if (!cannotFail(command)) return [];
  return [
    `${subject} has the command ${quoted(command)}, which cannot fail. Write one that fails until the task is done, or use files_exist or a checklist.`,
  ];
}

function numberLines(text: string): string {
  return text
    .trimEnd()
    .split(/\r?\n/)
    .map((line, index) => `${index + 1}: ${line}`)
    .join('\n');
}
