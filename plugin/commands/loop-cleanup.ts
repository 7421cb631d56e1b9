import {
  archiveDamaged,
  archiveLoops,
  resetRuns,
  runningJobs,
  type Stopper,
  stopLoops,
} from '../../runtime/loops/cleanup.ts';
import type { LoopContext } from '../../runtime/loops/context.ts';
import { archiveDir, type LoopLog } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { closeReview } from '../../runtime/reviews/settle.ts';
import { reviewStore } from '../../runtime/reviews/store.ts';
import { runStore } from '../../runtime/runs/store.ts';
import { viewRun } from '../../runtime/runs/view.ts';
import { oneLine } from '../../runtime/text.ts';
import { displayCommand } from '../render/run-list.ts';
import { table } from '../render/table.ts';
import { loopContext } from './loop-context.ts';
import { openReview } from './review-ports.ts';
import { requireUser } from './user-only.ts';

export const CLEANUP_DESCRIPTION = 'Stop and archive the loop and any damaged log, whatever their state';

/** Ids of logs, by what was done to them. */
export type Cleanup = {
  archived: string[];
  /** The paths that hold work which had not landed, or which a node took away. */
  saved: string[];
  cancelled: string[];
  released: string[];
  closed: string[];
  running: { id: string; command: string }[];
};

/** With `all`, it also cancels jobs, gives up undelivered wakes and closes reviews. */
export async function cleanUp(project: Project, all: boolean, stop: Stopper): Promise<Cleanup> {
  requireUser(project);
  const contextOf = (log: LoopLog): LoopContext => loopContext(project, log);
  const stopped = await stopLoops(project, contextOf, stop);
  const closed = all ? await closeReviews(project) : [];
  // Jobs end after their loops, which would wake for them, and before their worktrees go.
  const reset = all ? await resetRuns(project) : { cancelled: [], released: [] };
  const { archived: loops, saved } = await archiveLoops(project, contextOf, stopped);
  const archived = [
    ...loops,
    ...archiveDamaged(project, runStore(project)),
    ...archiveDamaged(project, reviewStore(project)),
  ];
  const running = (await runningJobs(project)).map(viewRun).map(({ id, command }) => ({ id, command }));
  return { archived, saved, ...reset, closed, running };
}

async function closeReviews(project: Project): Promise<string[]> {
  const closed: string[] = [];
  for (const log of reviewStore(project).unfinished())
    if (!log.readOnly && (await closeReview(openReview(log)))) closed.push(log.id);
  return closed;
}

export function describeCleanup(
  project: Project,
  { archived, saved, cancelled, released, closed, running }: Cleanup,
): string {
  const list = (heading: string, items: (string | string[])[]): string[] => {
    const rows = items.map((item) => ['', item].flat());
    return rows.length === 0 ? [] : [heading, table(rows, 120)];
  };
  // A table would cut a long path short.
  const paths = (heading: string, items: string[]): string[] =>
    items.length === 0 ? [] : [heading, ...items.map((path) => `  ${oneLine(path)}`)];
  const isPatch = (path: string): boolean => path.endsWith('.patch');
  const done = [
    ...list(`Archived in ${archiveDir(project)}, where \`lmas log ID\` still reads them:`, archived),
    ...paths('Work that is not in the project was saved as patches, which `git apply` takes:', saved.filter(isPatch)),
    ...paths(
      'These folders hold files that are not in the project:',
      saved.filter((path) => !isPatch(path)),
    ),
    ...list('Jobs cancelled:', cancelled),
    ...list('Wakes released:', released),
    ...list('Reviews closed:', closed),
  ];
  const jobs = running.map(({ id, command }) => [id, displayCommand(command)]);
  return [
    ...(done.length > 0 ? done : ['There was nothing to clean up.']),
    ...list('Still running, until `lmas cancel RUN` or a cleanup with --all:', jobs),
  ].join('\n');
}
