import { join, normalize } from 'node:path';
import { isToBeCreated } from '../../machines/graph/creates.ts';
import type { NodeState } from '../../machines/loop/state.ts';
import { listNames } from '../../machines/node/concerns/concern.ts';
import type { RunResult } from '../../machines/node/events.ts';
import { missingProgram } from '../graphs/gate-script.ts';
import type { LoopContext } from './context.ts';

const DEPENDENCY_FOLDERS = ['node_modules', '.venv', 'venv', 'vendor'];
const MISSING_DEPENDENCY = /Cannot find (module|package) '[^./]|No module named|: (command )?not found/;
const PATH_WORD = /[\w.@+-]+(?:\/[\w.@+-]+)*/g;

/** A question for the user, if a gate failed for the lack of something that no attempt is meant to provide. */
export async function whatGateLacks(
  context: LoopContext,
  node: NodeState,
  result: RunResult,
): Promise<string | undefined> {
  const { id, gate } = node.spec;
  const isNodesWork = (path: string): boolean => isToBeCreated(context.log.state.topology, id, path);
  const files = (await missingFromWorktree(context, node, result)).filter((path) => !isNodesWork(path));
  const program = missingProgram(gate.command ?? '', result.exitCode, result.report);
  const file = context.log.state.opening.file.path;
  const question =
    files.length > 0
      ? `The gate needs ${listNames(files)}, which git ignores, so the worktree lacks it. Add "setup" or "copy" to ${file}, or "in_place" to the node, and run \`lmas loop amend\`.`
      : program !== undefined && !isNodesWork(program)
        ? `The gate runs ${program}, which does not exist. Install it and answer, or correct ${file} and run \`lmas loop amend\`.`
        : undefined;
  // Once the user has answered, a gate that still fails counts like any other.
  const wasAnswered = node.attempts.some(({ questions }) =>
    questions.some((asked) => asked.question === question && asked.answer),
  );
  return wasAnswered ? undefined : question;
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
  const words = [
    ...(`${command}\n${output}`.replaceAll(`${folder}/`, '').match(PATH_WORD) ?? []),
    ...(lacksDependency ? DEPENDENCY_FOLDERS : []),
  ];
  const named = [...new Set(words.flatMap((word) => [normalize(word), join(dir, word)]))].filter(
    (path) => !/^\.(\.|git$|lmas)/.test(path),
  );
  const absent = workspaces.at(folder).missing(named);
  const absentForUserToo = new Set(workspaces.project.missing(absent));
  const onlyUsers = absent.filter((path) => !absentForUserToo.has(path));
  if (onlyUsers.length === 0) return [];
  const tracked = await workspaces.project.list(await workspaces.project.snapshot());
  return onlyUsers.filter((path) => !tracked.some((file) => `${file}/`.startsWith(`${path}/`)));
}
