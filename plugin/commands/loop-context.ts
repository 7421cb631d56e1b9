import { openExaminer } from '../../runtime/git/examine/examiner.ts';
import { currentBranch } from '../../runtime/git/repository.ts';
import { openWorkspaces } from '../../runtime/git/workspaces.ts';
import type { LoopContext } from '../../runtime/loops/context.ts';
import type { LoopLog } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { projectRedactor } from './review-secrets.ts';

/** A loop with its real files. */
export function loopContext(project: Project, log: LoopLog): LoopContext {
  return {
    project,
    log,
    workspaces: openWorkspaces(project, log.dir),
    examiner: openExaminer(project, log.dir),
    branch: () => currentBranch(project.root),
    redactor: (env) => projectRedactor(project.root, undefined, env),
  };
}
