import type { Project } from '../../runtime/ports/project.ts';
import { listRuns } from '../../runtime/runs/list.ts';
import { runStore } from '../../runtime/runs/store.ts';
import type { WorkStatus } from '../render/work-status.ts';
import { type WorkStore, workShelves } from './work.ts';

export type Overview = Record<WorkStatus['phase'], WorkStatus[]>;

const MOST_ENDED = 6;

/** All that is unfinished in the project, and what ended last. A run that a loop or review started is part of that. */
export async function overview(project: Project): Promise<Overview> {
  const { runs, ...others } = workShelves(project);
  const ownRuns = (await listRuns(runStore(project))).filter((run) => run.partOf === undefined);
  const lastEnded = ownRuns.toSorted((a, b) => (b.endedAt ?? 0) - (a.endedAt ?? 0)).slice(0, MOST_ENDED);
  const open = new Set(runs.store.unfinishedIds());
  const runIds = ownRuns.filter(
    (run) => run.endedAt === undefined || run.status === 'DAMAGED' || open.has(run.id) || lastEnded.includes(run),
  );

  const standings = await Promise.all([
    ...Object.values(others).flatMap((home) => recentIds(home).map((id) => home.open(id).standing({ catchUp: true }))),
    ...runIds.map(({ id }) => runs.open(id).standing()),
  ]);
  const inPhase = (phase: WorkStatus['phase']): WorkStatus[] =>
    standings.filter((standing) => standing.phase === phase);
  const ended = inPhase('ended').sort((a, b) => (b.endedAt ?? 0) - (a.endedAt ?? 0));
  return { waiting: inPhase('waiting'), running: inPhase('running'), ended: ended.slice(0, MOST_ENDED) };
}

function recentIds({ store }: WorkStore): string[] {
  return [...new Set([...store.unfinishedIds(), ...store.ids().slice(-MOST_ENDED)])];
}
