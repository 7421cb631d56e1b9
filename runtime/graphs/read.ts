import { existsSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import picomatch from 'picomatch';
import type { Graph } from '../../machines/graph/graph.ts';
import { LmasError } from '../errors.ts';
import { readInput } from '../system/input.ts';
import { shellWord } from '../text.ts';
import { type Checked, checkGraph } from './check.ts';
import { packageAround } from './packages.ts';
import { type Finding, formatProblem, isError, quoted } from './problem.ts';
import { checkPackage } from './rules.ts';

export const USUAL_FILES = ['.todolist-loop/graph.yaml', 'graph.yaml', 'target.yaml'] as const;

const MOST_ERRORS_QUOTED = 10;

/** A key of Ralph or Task Master, a checkbox or a ralphex heading. Only a guess, since the importer is slow to load. */
const PLAN_MARK =
  /"(userStories|tasks)"\s{0,20}:\s*\[|^[ \t>]*([-*+•]|\d+[.)]) *\[[ x]?\]|^#{2,4} (Task|Iteration) \d/im;

/** `path` is absolute, and `name` is the file as the user would type it. */
type GraphText = { path: string; name: string; text: string };

export type LoadedGraph = GraphText & { graph: Graph; warnings: string[] };

/** The graph in `file`, or else in the first of the usual files. An invalid one is refused with its errors. */
export function loadGraph(root: string, file?: string, cwd: string = root): LoadedGraph {
  const { graph, problems, ...found } = readGraph(root, file, cwd);
  if (graph) return { ...found, graph, warnings: problems.map((problem) => formatProblem(found.name, problem)) };
  const advice = adviceForPlan(found.name, found.text);
  if (advice) throw new LmasError(`${found.name} is a plan, not a graph.`, advice);
  const errors = problems.filter(isError);
  const lines = errors.slice(0, MOST_ERRORS_QUOTED).map((error) => formatProblem(found.name, error));
  throw new LmasError(
    [`${found.name} is not a valid graph.`, ...lines],
    errors.length > lines.length
      ? `Run \`lmas graph validate\` on it to see all ${errors.length} errors.`
      : 'Correct the file and try again.',
  );
}

/** As `loadGraph`, but the problems in the file are returned. */
export function readGraph(root: string, file?: string, cwd: string = root): GraphText & Checked {
  const path = file ? resolve(cwd, file) : findGraph(root, cwd);
  if (!path) {
    throw new LmasError(
      `There is no graph in ${root}: none of ${USUAL_FILES.join(', ')} exists.`,
      'Name a graph file, write one, or make one with `lmas graph import PLAN` or `lmas graph build PLAN`.',
    );
  }
  const name = file || relative(cwd, path);
  const { text } = readInput(path, name);
  const packageDir = packageAround(root, path);
  const checked = checkGraph(text, (graph) => [
    ...(packageDir ? checkPackage(graph, packageDir) : []),
    ...checkCopies(graph, root),
  ]);
  const advice = checked.graph ? undefined : adviceForPlan(name, text);
  const message = advice && `This is a plan, not a graph. ${advice}`;
  return {
    path,
    name,
    text,
    ...(message ? { problems: [{ severity: 'error', line: 1, column: 1, message }] } : checked),
  };
}

/** The graph that a loop takes when none is named. */
export function findGraph(root: string, cwd: string = root): string | undefined {
  return [cwd, root].flatMap((folder) => USUAL_FILES.map((file) => join(folder, file))).find(existsSync);
}

/** Of a glob, only the folder that it begins with is looked for. */
function checkCopies({ policy }: Graph, root: string): Finding[] {
  return policy.copy.flatMap((pattern, index): Finding[] => {
    if ([pattern, picomatch.scan(pattern).base].some((path) => existsSync(join(root, path)))) return [];
    const message = `The project has no ${quoted(pattern)} to copy. Correct the path, which counts from its top folder.`;
    return [{ severity: 'warning', path: ['copy', index], message }];
  });
}

/** In place of the many errors that a plan gives when it is read as a graph. */
function adviceForPlan(name: string, text: string): string | undefined {
  if (/^graph *:|"graph" *:/m.test(text)) return undefined;
  const command = PLAN_MARK.test(text) ? 'import' : /\.(md|markdown|txt)$/i.test(name) && 'build';
  return command ? `Make a graph from it with \`lmas graph ${command} ${shellWord(name)}\`.` : undefined;
}
