import type { Topology } from '../../machines/graph/topology.ts';
import { isToBeCreated } from './creates.ts';
import {
  missingFolder,
  missingProgram,
  missingScript,
  missingTarget,
  syntaxError,
  unexecutable,
} from './gate-script.ts';
import { quoted } from './problem.ts';

// `lmas graph try` and a loop both use this to tell a mistake in a gate from work that is still to be done.

type Kind = 'program' | 'folder' | 'file' | 'script or target';

/** Why a gate could not run, as a clause. `missing` is the name that it needs, and `isWork` says that a task is to create it. */
export type Obstacle = { reason: string; missing?: string; isWork: boolean };

/** What kept the gate's command of the node `id` from running, going by its exit code and the end of its output. */
export function obstacleOf(
  topology: Topology,
  id: string,
  { exitCode, output }: { exitCode?: number; output: string },
): Obstacle | undefined {
  const { command = '' } = topology.node(id).gate;
  const file = unexecutable(command, exitCode, output);
  if (file)
    return { reason: `${quoted(file)} is not executable`, missing: file, isWork: isToBeCreated(topology, id, file) };
  const program = missingProgram(command, exitCode, output);
  if (program) return missingThing(topology, id, 'program', program);
  if (exitCode === 0) return undefined;
  const folder = missingFolder(command, output);
  if (folder) return missingThing(topology, id, 'folder', folder);
  const script = missingScript(command, output);
  if (script) return missingThing(topology, id, 'file', script);
  const target = missingTarget(command, output);
  if (target) return missingThing(topology, id, 'script or target', target);
  // The shell must complain too, since the parser may not know all of its syntax.
  const fault = /syntax error|unexpected EOF/i.test(output) && syntaxError(command);
  return fault ? { reason: `it is not valid shell: ${fault}`, isWork: false } : undefined;
}

export function missingThing(topology: Topology, id: string, kind: Kind, name: string): Obstacle {
  const isWork = isToBeCreated(topology, id, kind === 'folder' || kind === 'file' ? `./${name}` : name);
  const reason = isWork
    ? `the ${kind} ${quoted(name)} is still to be created`
    : `there is no ${kind} ${quoted(name)}, and no task up to here creates it`;
  return { reason, missing: name, isWork };
}
