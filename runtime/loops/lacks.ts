import { join, normalize } from 'node:path';
import type { NodeState } from '../../machines/loop/state.ts';
import { listNames } from '../../machines/node/concerns/concern.ts';
import { INSTALL_FOLDERS } from '../../machines/node/concerns/generated.ts';
import type { RunResult } from '../../machines/node/events.ts';
import { type Obstacle, obstacleOf } from '../graphs/cannot-run.ts';
import { isToBeCreated } from '../graphs/creates.ts';
import type { LoopContext } from './context.ts';

const MISSING_DEPENDENCY = /Cannot find (module|package) '[^./]|No module named|: (command )?not found/;
const PATH_WORD = /[\w.@+-]+(?:\/[\w.@+-]+)*/g;
const REDIRECT_FOLDER = /(?:>|\btee (?:-a )?)\s*["']?([\w.][\w.@+/-]*)\//g;

/** A question for the user, if a gate failed for the lack of something that no attempt is meant to provide. */
export async function whatGateLacks(
  context: LoopContext,
  node: NodeState,
  result: RunResult,
): Promise<string | undefined> {
  const { topology, opening } = context.log.state;
  const { id } = node.spec;
  const files = (await missingFromWorktree(context, node, result)).filter((path) => !isToBeCreated(topology, id, path));
  if (files.length === 0)
    return askAbout(context, node, obstacleOf(topology, id, { exitCode: result.exitCode, output: result.report }));
  return unlessAnswered(
    node,
    `The gate needs ${listNames(files)}, which git ignores, so the worktree lacks it. Add "setup" or "copy" to ${opening.file.path}, or "in_place" to the node, and run \`lmas loop amend\`.`,
  );
}

/** The question to ask when a gate cannot run. There is none if the node should have created what is missing, or broke it. */
export function askAbout({ log }: LoopContext, node: NodeState, obstacle: Obstacle | undefined): string | undefined {
  if (!obstacle || obstacle.isWork || (obstacle.missing && hasBroken(node, obstacle.missing))) return undefined;
  const advice = `Correct ${log.state.opening.file.path} and run \`lmas loop amend\`${obstacle.missing ? ', or provide it and answer' : ''}`;
  return unlessAnswered(node, `The gate cannot run: ${obstacle.reason}. ${advice}.`);
}

/** The words of `text` that could be paths in the project, from its top or from `dir`. */
export function pathsIn(text: string, dir = ''): string[] {
  const paths = (text.match(PATH_WORD) ?? []).flatMap((word) => [normalize(word), join(dir, word)]);
  return [...new Set(paths)].filter((path) => !/^\.(\.|git$|lmas)/.test(path));
}

/** Once the user has answered, a gate that still fails counts like any other. */
function unlessAnswered({ attempts }: NodeState, question: string): string | undefined {
  const asked = attempts.flatMap(({ questions }) => questions);
  return asked.some((earlier) => earlier.question === question && earlier.answer) ? undefined : question;
}

/** Whether the node wrote the file `name` or deleted it or its folder, or changed the package script or the make target of that name. */
function hasBroken({ findings }: NodeState, name: string): boolean {
  const { files = [], checks = [] } = findings ?? {};
  return (
    files.some(({ path, status }) =>
      status === 'deleted'
        ? `/${path}/`.includes(join('/', name, '/'))
        : name.includes('/') && `/${path}`.endsWith(join('/', name)),
    ) || checks.some(({ parts = [] }) => parts.includes(`scripts.${name}`) || parts.includes(`${name}:`))
  );
}

/** The ignored files of the user's tree that the command or its output names, and that the worktree does not have. */
async function missingFromWorktree(
  { log, workspaces }: LoopContext,
  { spec, work }: NodeState,
  { report }: RunResult,
): Promise<string[]> {
  const folder = work?.worktree?.folder;
  if (folder === undefined) return [];
  const { command, dir = '' } = spec.gate;
  const output = report
    .split('\n')
    .filter((line) => line.startsWith('|'))
    .join('\n');
  const lacksDependency = log.state.opening.graph.policy.setup === undefined && MISSING_DEPENDENCY.test(output);
  const writtenTo = [...(command ?? '').matchAll(REDIRECT_FOLDER)].map(([, path]) => path);
  const words = [command, output, ...writtenTo, ...(lacksDependency ? INSTALL_FOLDERS : [])];
  const named = pathsIn(words.join('\n').replaceAll(`${folder}/`, ''), dir);
  const absent = workspaces.at(folder).missing(named);
  const absentForUserToo = new Set(workspaces.project.missing(absent));
  const onlyUsers = absent.filter((path) => !absentForUserToo.has(path));
  if (onlyUsers.length === 0) return [];
  const tracked = await workspaces.project.list(await workspaces.project.snapshot());
  return onlyUsers.filter((path) => !tracked.some((file) => `${file}/`.startsWith(`${path}/`)));
}
