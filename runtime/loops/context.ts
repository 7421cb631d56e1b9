import { join } from 'node:path';
import type { NodeState } from '../../machines/loop/state.ts';
import { readText } from '../log/files.ts';
import type { Examiner } from '../ports/examiner.ts';
import type { Project } from '../ports/project.ts';
import type { Workspace, Workspaces } from '../ports/workspace.ts';
import type { LoopLog } from './store.ts';

/** A loop with its files. Any process can have one, whether it drives the loop or not. */
export type LoopContext = {
  project: Project;
  log: LoopLog;
  workspaces: Workspaces;
  examiner: Examiner;
  /** The project's git branch, if it is on one. */
  branch(): Promise<string | undefined>;
  /** Masks the secrets of the project and of that environment. */
  redactor(env: NodeJS.ProcessEnv): (text: string) => string;
};

/** The worktree in `folder`, or else the user's tree. */
export function workspaceAt({ workspaces }: LoopContext, folder: string | undefined): Workspace {
  return folder === undefined ? workspaces.project : workspaces.at(folder);
}

export function workspaceOf(context: LoopContext, { work }: NodeState): Workspace {
  return workspaceAt(context, work?.worktree?.folder);
}

/** Puts back the checks that a gate's run had swapped. If one was edited in between, it notes where that edit was saved. */
export async function unswap(context: LoopContext, folder: string | undefined, run: string): Promise<void> {
  const { log } = context;
  for (const path of await workspaceAt(context, folder).unswap(run))
    log.world.store.note(savedEditsFile(log), `${path}\n`);
}

export function savedEdits(log: LoopLog): string[] {
  return readText(log.world, savedEditsFile(log))?.split('\n').filter(Boolean) ?? [];
}

function savedEditsFile({ dir }: LoopLog): string {
  return join(dir, 'saved-edits.txt');
}
