import { explain, LmasError } from '../../../../runtime/errors.ts';
import type { Project } from '../../../../runtime/ports/project.ts';
import { existingFolder } from '../../../../runtime/system/project.ts';
import { Activity } from './activity.ts';
import { type Child, within } from './child.ts';
import { roleEnvironment, TAG_VARIABLE } from './environment.ts';
import type { Connection, HeadlessProgram, Setting } from './program.ts';
import type { Launch } from './records.ts';

/** The user's hooks and MCP servers start in this time too. */
const START_MS = 180_000;

/** A program with its session open, ready for a prompt. */
export type Started = {
  id: string;
  tag: string;
  launch: Launch;
  connection: Connection;
  activity: Activity;
  isRunning(): boolean;
};

export async function startProgram(
  program: HeadlessProgram,
  project: Project,
  { spec, tag, allowed, resume }: Pick<Setting, 'spec' | 'resume'> & { tag: string; allowed: Set<string> },
): Promise<Started> {
  const activity = new Activity(allowed);
  const env = { ...roleEnvironment(project, spec.folder), [TAG_VARIABLE]: tag };
  const connection = program.connect({
    project,
    spec: { ...spec, folder: existingFolder(spec.folder) },
    env,
    activity,
    resume,
  });
  let isRunning = true;
  void connection.child.exited.then(() => {
    isRunning = false;
  });
  const session = await awaitStart(program, connection.child, connection.ready);
  return { ...session, tag, connection, activity, isRunning: () => isRunning };
}

/** The result of the first exchange with a program. If there is none, the program is ended and the error says why. */
export async function awaitStart<T>(
  { title, explainExit }: Pick<HeadlessProgram, 'title' | 'explainExit'>,
  child: Child,
  ready: Promise<T>,
): Promise<T> {
  const exited = child.exited.then(({ reason }) => Promise.reject(new Error(reason)));
  try {
    const result = await within(START_MS, Promise.race([ready, exited]));
    if (result === undefined) throw new Error(`it gave no answer in ${START_MS / 1000} seconds`);
    return result;
  } catch (error) {
    await child.stop();
    if (error instanceof LmasError) throw error;
    throw (
      explainExit?.(explain(error)) ??
      new LmasError(`${title} did not start: ${explain(error).replace(/\.?$/, '.')}`, 'Run `lmas doctor`.')
    );
  }
}
