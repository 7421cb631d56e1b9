import { styleText } from 'node:util';
import { type Command, Option } from 'commander';
import { AgentName, type NodeStatus } from '../../machines/graph/graph.ts';
import { graphJsonSchema } from '../../machines/graph/json-schema.ts';
import type { Checked } from '../../runtime/graphs/check.ts';
import { formatProblem, isError } from '../../runtime/graphs/problem.ts';
import { readGraph, USUAL_FILES } from '../../runtime/graphs/read.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { findProject } from '../../runtime/system/project.ts';
import { counted, oneLine } from '../../runtime/text.ts';
import { type DrawOptions, drawGraph } from '../render/graph-ascii.ts';
import { drawMermaid } from '../render/graph-mermaid.ts';
import { describeBuild } from '../render/graph-preview.ts';
import { STATUS_ICONS } from '../render/graph-status.ts';
import type { BuildFlags } from './graph-build.ts';
import type { ImportFlags } from './graph-import.ts';
import type { TryFlags } from './graph-try.ts';
import { report, terminalWidth } from './output.ts';

type Output = { json?: boolean };

const FILE_HELP = `the graph (default: the first of ${USUAL_FILES.join(', ')})`;

export function register(program: Command): void {
  const graph = program
    .command('graph')
    .description('check, try, draw, import and generate task graphs')
    .addHelpText('after', '\nExample:\n  lmas graph validate graph.yaml');
  graph
    .command('validate')
    .description('report every problem in a graph')
    .argument('[file]', FILE_HELP)
    .option('--json', 'print the result as JSON')
    .addHelpText('after', '\nExample:\n  lmas graph validate target.yaml')
    .action(validate);
  graph
    .command('try')
    .description("run each gate's command once, with no model, to see which prove nothing or cannot run")
    .argument('[file]', FILE_HELP)
    .option('--yes', 'do not ask before a gate on Slurm, or about a file that a node has edited')
    .option('--json', 'print the results as JSON')
    .addHelpText('after', '\nExample:\n  lmas graph try target.yaml')
    .action(async (file: string | undefined, flags: TryFlags) =>
      (await import('./graph-try.ts')).tryGraph(file, flags),
    );
  graph
    .command('render')
    .description("draw a graph, with the statuses of the project's loop")
    .argument('[file]', FILE_HELP)
    .addOption(new Option('--ascii', 'for a terminal (the default)').conflicts('mermaid'))
    .option('--mermaid', 'for a README or a pull request')
    .option('--json', 'print the graph, with its defaults filled in, and the drawing as JSON')
    .addHelpText('after', '\nExample:\n  lmas graph render --mermaid > graph.mmd')
    .action(render);
  graph
    .command('build')
    .description('have a read-only agent propose a graph from a plan, a spec or a task list')
    .argument('<source>', 'the file to plan from')
    .option('--output <file>', 'where to write it (default: the file that a loop would take)')
    .option('--force', 'replace a file that exists')
    .addOption(
      new Option('--agent <name>', 'the program to ask (default: the first installed)').choices(AgentName.options),
    )
    .option('--model <model>', "provider/model for OpenCode, or a name such as sonnet (default: the agent's)")
    .option('--variant <name>', "the model's variant or effort")
    .option('--json', 'print the graph as JSON')
    .addHelpText('after', '\nExample:\n  lmas graph build PLAN.md --agent claude --model sonnet')
    .action(build);
  graph
    .command('import')
    .description('make a graph, with no model, from a plan of Ralph, Task Master, Spec Kit or ralphex, or a checklist')
    .argument('<source>', 'a prd.json, a tasks.json or a Markdown file')
    .option('--output <file>', 'where to write it (default: the file that a loop would take)')
    .option('--force', 'replace a file that exists')
    .option('--tag <tag>', "Task Master's tag (default: the only one, or master)")
    .option('--json', 'print the graph and the notes as JSON')
    .addHelpText('after', '\nExample:\n  lmas graph import specs/001-export/tasks.md')
    .action(async (source: string, flags: ImportFlags) =>
      (await import('./graph-import.ts')).importGraph(source, flags),
    );
  graph
    .command('schema')
    .description('print the JSON Schema of a graph file, for editors')
    .addHelpText('after', '\nExample:\n  lmas graph schema > graph.schema.json')
    .action(() => console.log(JSON.stringify(graphJsonSchema(), null, 2)));
}

function validate(file: string | undefined, options: Output): void {
  reportProblems(readGraph(findProject('.').root, file, process.cwd()), options);
}

async function render(file: string | undefined, options: Output & { mermaid?: boolean }): Promise<void> {
  const project = findProject('.');
  const read = readGraph(project.root, file, process.cwd());
  const { name, graph } = read;
  if (!graph) {
    reportProblems(read, options);
    return;
  }
  const status = await loopStatuses(project, read.path);
  const drawing = options.mermaid
    ? drawMermaid(graph, status && ((id): string => STATUS_ICONS[status(id)]))
    : drawGraph(graph, { ...forTerminal(options), status });
  report(options, { file: name, graph, drawing }, () => drawing);
}

/** From the latest loop, if it ran this file. A node that was added to the file since is NEW. */
async function loopStatuses(project: Project, path: string): Promise<DrawOptions['status']> {
  const log = (await import('./graph-loop.ts')).loopOfFile(project, path);
  return log && ((id: string): NodeStatus => log.state.frontier.status(id));
}

async function build(source: string, options: Output & BuildFlags): Promise<void> {
  const { name, graph } = await (await import('./graph-build.ts')).buildFromCli(source, options);
  report(options, { file: name, graph }, () => describeBuild(name, graph, 'lmas loop run', forTerminal(options)));
}

function forTerminal({ json }: Output): DrawOptions {
  if (json || !process.stdout.isTTY) return {};
  const dim = (text: string): string => (process.stdout.hasColors() ? styleText('dim', text) : text);
  return { width: terminalWidth(), dim };
}

function reportProblems({ name, graph, problems }: Checked & { name: string }, options: Output): void {
  if (!options.json) for (const problem of problems) console.error(formatProblem(name, problem));
  const errors = problems.filter(isError).length;
  const counts = graph
    ? [counted(graph.nodes.length, 'node'), counted(graph.edges.length, 'edge')]
    : [counted(errors, 'error')];
  if (problems.length > errors) counts.push(counted(problems.length - errors, 'warning'));
  report(options, { file: name, valid: graph !== undefined, problems }, () =>
    oneLine(`${name} is ${graph ? 'valid' : 'not valid'}: ${counts.join(', ')}.`),
  );
  if (!graph) process.exitCode = 2;
}
