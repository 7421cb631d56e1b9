import type { Graph, GraphNode } from '../../machines/graph/graph.ts';
import { oneLine, printable, shellQuote, shellWord } from '../../runtime/text.ts';
import { type DrawOptions, drawGraph } from './graph-ascii.ts';

/** `start` is the command that starts a loop where the reader is. */
export function describeBuild(file: string, graph: Graph, start: string, options?: DrawOptions): string {
  const argument = shellWord(file);
  const next = `Wrote ${file}. Nothing was started. Read it, then run: ${start} ${argument}`;
  return `${previewGraph(graph, options)}\n\n${oneLine(next)}`;
}

/** What a person needs to approve a generated graph: its drawing, and every command that it would run, uncut. */
export function previewGraph(graph: Graph, options?: DrawOptions): string {
  const commands = graph.nodes.flatMap(describeCommand);
  const heading = commands.length > 0 ? 'Gate commands, which will run as you:\n' : 'No gate runs a command.';
  return [drawGraph(graph, options), '', heading, ...commands].join('\n');
}

function describeCommand({ id, gate: { command, on, sbatch } }: GraphNode): string[] {
  if (command === undefined) return [];
  const where = on === 'slurm' ? ` (on Slurm${sbatch.length > 0 ? `, with ${shellQuote(sbatch)}` : ''})` : '';
  const lines = printable(command).split('\n');
  return [`  ${oneLine(id + where)}`, ...lines.map((line, index) => `    ${index === 0 ? '$' : '>'} ${line}`)];
}
