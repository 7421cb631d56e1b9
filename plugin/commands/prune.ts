import { existsSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import type { Project } from '../../runtime/ports/project.ts';
import { artifactsIn, partOf } from '../../runtime/runs/contents.ts';
import { runStore } from '../../runtime/runs/store.ts';
import { type AnyLog, type AnyStore, archivedShelves, workShelves } from './work.ts';

export type Pruned = { removed: string[]; kept: { id: string; reason: string }[] };

/** Removes what finished more than `olderThan` milliseconds ago, and what cleanup archived and is as old. */
export function prune(
  project: Project,
  { olderThan, dryRun = false }: { olderThan: number; dryRun?: boolean },
): Pruned {
  const cutoff = Date.now() - olderThan;
  const { runs, ...owners } = workShelves(project);
  const pruned: Pruned = { removed: [], kept: [] };

  /** Whether a loop or a review that is staying may still look for the run. */
  const isNeeded = (owner: string | undefined): boolean =>
    owner !== undefined &&
    !pruned.removed.includes(owner) &&
    Object.values(owners).some(({ store }) => existsSync(join(store.dir, owner)));

  function sweep(store: AnyStore, isSpent: (log: AnyLog) => boolean): void {
    for (const id of store.ids()) {
      const log = store.open(id);
      const entry = lstatSync(join(store.dir, id), { throwIfNoEntry: false });
      if (!entry || !isSpent(log) || (log.updatedAt || entry.mtimeMs) > cutoff) continue;
      // A run's folder is also where its job puts results by default. Of a pointer, only the pointer would go.
      const [artifact] = log.definition.kind === 'run' && !entry.isSymbolicLink() ? artifactsIn(log) : [];
      if (artifact) {
        pruned.kept.push({ id, reason: `its folder holds what the job saved there, such as ${artifact}` });
        continue;
      }
      if (!dryRun) store.remove(id);
      pruned.removed.push(id);
    }
  }

  const isFinished = (log: AnyLog): boolean => !log.readOnly && log.isReadable && log.definition.isFinished(log.state);
  for (const { store } of archivedShelves(project)) sweep(store, (log) => log.readOnly?.kind !== 'newer');
  for (const { store } of Object.values(owners)) sweep(store, isFinished);
  // A pointer outlives a run that was pruned in the project where it was kept.
  const isDangling = (log: AnyLog): boolean => !existsSync(log.dir);
  sweep(runs.store, (log) => isDangling(log) || (isFinished(log) && !isNeeded(partOf(runStore(project).open(log.id)))));
  return pruned;
}
