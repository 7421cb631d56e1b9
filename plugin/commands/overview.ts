import { errorCode, explain } from '../../runtime/errors.ts';
import type { Project } from '../../runtime/ports/project.ts';
import type { Overview, OverviewRow, WorkRow } from '../render/overview-rows.ts';
import type { WorkStatus } from '../render/work-status.ts';
import { inProject, nameOf } from './projects.ts';
import { followRecent, type Recent } from './recent-work.ts';
import { type KeptLoop, workStores } from './work.ts';

/** `problems` says which projects could not be read, and why. `paths` change when the overview does. */
export type OverviewLook = { overview: Overview; problems: string[]; paths: string[] };

/** `isAcross` rows name their project, and their commands work from any folder. */
type Options = { mostEnded: number; catchUp: boolean; isAcross: boolean; keptLoop?: KeptLoop };

/**
 * Returns a function that gives all that is unfinished in some projects, and what ended last. A run that a loop or
 * review started is part of that. Asking again costs little.
 */
export function followOverview(options: Options): (projects: Project[]) => Promise<OverviewLook> {
  const { mostEnded, catchUp, isAcross } = options;
  const readers = new Map<string, (() => Promise<Recent>)[]>();

  async function recentIn(project: Project): Promise<Recent> {
    const ofProject =
      readers.get(project.stateDir) ??
      Object.values(workStores(project, options.keptLoop)).map((logs) => followRecent(logs, mostEnded, catchUp));
    readers.set(project.stateDir, ofProject);
    const found = await Promise.all(ofProject.map((read) => read()));
    const named = (row: WorkRow): OverviewRow =>
      isAcross ? { ...row, next: row.next && inProject(project, row.next), project: nameOf(project) } : row;
    return { rows: found.flatMap(({ rows }) => rows).map(named), paths: found.flatMap(({ paths }) => paths) };
  }

  return async (projects): Promise<OverviewLook> => {
    const found: Recent[] = [];
    const problems: string[] = [];
    for (const project of projects) {
      try {
        found.push(await recentIn(project));
      } catch (error) {
        // One project on a disk that is gone must not hide the others.
        if (!isAcross || errorCode(error) === undefined) throw error;
        problems.push(`Cannot read ${project.stateDir}: ${explain(error)}`);
      }
    }
    const rows = found.flatMap((recent) => recent.rows);
    const inPhase = (phase: WorkStatus['phase']): OverviewRow[] =>
      rows.filter((row) => row.phase === phase).sort((a, b) => Number(a.kind === 'run') - Number(b.kind === 'run'));
    const ended = inPhase('ended').sort((a, b) => (b.endedAt ?? 0) - (a.endedAt ?? 0));
    return {
      overview: { waiting: inPhase('waiting'), running: inPhase('running'), ended: ended.slice(0, mostEnded) },
      problems,
      paths: found.flatMap(({ paths }) => paths),
    };
  };
}
