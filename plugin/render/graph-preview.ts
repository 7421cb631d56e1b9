import type { Graph, GraphNode } from '../../machines/graph/graph.ts';
import { counted, oneLine, printable, shellQuote, shellWord } from '../../runtime/text.ts';
import { type DrawOptions, drawGraph } from './graph-ascii.ts';

/** `start` is the command that starts a loop where the reader is. */
export function describeBuild(file: string, graph: Graph, start: string, options?: DrawOptions): string {
  const argument = shellWord(file);
  const next = `Wrote ${file}. Nothing was started. Read it, then run: ${start} ${argument}`;
  return `${previewGraph(graph, options)}\n\n${oneLine(next)}`;
}

export function describeImport(file: string, format: string, graph: Graph): string {
  const open = graph.nodes.filter(({ skip }) => !skip);
  const skipped = graph.nodes.length - open.length;
  const reviewed = open.filter(({ gate }) => gate.command === undefined).length;
  const argument = shellWord(file);
  const hasCommands = reviewed < open.length;
  return [
    `${format}: ${counted(open.length, 'task')} to do${skipped > 0 ? `, and ${skipped} that will not run again` : ''}.`,
    ...(hasCommands ? ['', ...describeCommands(graph), ''] : []),
    ...(reviewed > 0
      ? [
          `Only a reviewer's checklist checks ${reviewed} of them. Add a gate \`command\` wherever one can prove the task, and try it.`,
        ]
      : []),
    oneLine(`Wrote ${file}. Read it, then run: lmas ${hasCommands ? 'graph try' : 'loop run'} ${argument}`),
  ].join('\n');
}

/** What a person needs to approve a generated graph: its drawing, the checks that it turns off, and every command, uncut. */
export function previewGraph(graph: Graph, options?: DrawOptions): string {
  const allowed = graph.nodes.flatMap(({ id, allow }) =>
    allow.length > 0 ? `  ${oneLine(id)}: ${allow.join(', ')}` : [],
  );
  const { setup } = graph.policy;
  return [
    drawGraph(graph, options),
    '',
    ...(allowed.length > 0 ? ['Concerns that are accepted in advance:', ...allowed, ''] : []),
    ...(setup ? ['Setup, which will run in each worktree if you use them:', ...commandLines(setup), ''] : []),
    ...describeCommands(graph),
  ].join('\n');
}

export function describeCommand({ id, gate: { command, dir, on, sbatch } }: GraphNode): string[] {
  if (command === undefined) return [];
  const slurm = on === 'slurm' && `on Slurm${sbatch.length > 0 ? `, with ${shellQuote(sbatch)}` : ''}`;
  const where = [dir && `in ${dir}`, slurm].filter(Boolean).join(', ');
  return [`  ${oneLine(where ? `${id} (${where})` : id)}`, ...commandLines(command)];
}

export function commandLines(command: string): string[] {
  return printable(command)
    .split('\n')
    .map((line, index) => `    ${index === 0 ? '$' : '>'} ${line}`);
}

function describeCommands({ nodes }: Graph): string[] {
  const commands = nodes.flatMap(describeCommand);
  return [commands.length > 0 ? 'Gate commands, which will run as you:\n' : 'No gate runs a command.', ...commands];
}
