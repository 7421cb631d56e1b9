import { existsSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import { concernsOf } from '../../machines/loop/concerns.ts';
import { openWorkspaces } from '../../runtime/git/workspaces.ts';
import type { AnyLog, AnyStore } from '../../runtime/log/store.ts';
import { type LoopLog, loopStore } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { artifactsIn, partOf } from '../../runtime/runs/contents.ts';
import { runStore } from '../../runtime/runs/store.ts';
import { archivedStores, workStores } from './work.ts';

export type Pruned = { removed: string[]; kept: { id: string; reason: string }[] };

type Sweep = {
  isSpent(log: AnyLog): boolean;
  /** What would be lost with the log's folder, if anything. */
  whyKeep?(log: AnyLog): string | undefined;
  beforeRemoval?(log: AnyLog): Promise<unknown>;
};

/** Removes what finished more than `olderThan` milliseconds ago, and what cleanup archived and is as old. */
export async function prune(
  project: Project,
  { olderThan, dryRun = false }: { olderThan: number; dryRun?: boolean },
): Promise<Pruned> {
  const cutoff = Date.now() - olderThan;
  const { runs, loops, reviews } = workStores(project);
  const pruned: Pruned = { removed: [], kept: [] };

  async function sweep(store: AnyStore, { isSpent, whyKeep, beforeRemoval }: Sweep): Promise<void> {
    for (const id of store.ids()) {
      const log = store.open(id);
      const entry = lstatSync(join(store.dir, id), { throwIfNoEntry: false });
      if (!entry || !isSpent(log) || (log.updatedAt || entry.mtimeMs) > cutoff) continue;
      // Removing a link to a log in another project loses nothing.
      const reason = entry.isSymbolicLink() ? undefined : whyKeep?.(log);
      if (reason) pruned.kept.push({ id, reason });
      else pruned.removed.push(id);
      if (reason || dryRun) continue;
      await beforeRemoval?.(log);
      store.remove(id);
    }
  }

  /** Whether a loop or a review that is staying may still look for the run. */
  function isNeeded({ id }: AnyLog): boolean {
    const owner = partOf(runStore(project).open(id));
    if (owner === undefined || pruned.removed.includes(owner)) return false;
    return [loops, reviews].some(({ store }) => existsSync(join(store.dir, owner)));
  }

  for (const { store } of archivedStores(project)) {
    await sweep(store, { isSpent: (log) => log.readOnly?.kind !== 'newer', whyKeep: savedFiles });
  }
  await sweep(loops.store, {
    isSpent: isFinished,
    whyKeep: (log) => unsavedWork(loopStore(project).open(log.id)) ?? savedFiles(log),
    beforeRemoval: ({ dir }) => openWorkspaces(project, dir).removeAll(),
  });
  await sweep(reviews.store, { isSpent: isFinished });
  await sweep(runs.store, {
    // A link is left behind when its run is pruned in the project that held it.
    isSpent: (log) => !existsSync(log.dir) || (isFinished(log) && !isNeeded(log)),
    whyKeep: savedFiles,
  });
  return pruned;
}

function isFinished(log: AnyLog): boolean {
  return !log.readOnly && log.isFinished;
}

/** A job's results go in its run's folder by default, and a loop's has its unlanded and undone work. */
function savedFiles(log: AnyLog): string | undefined {
  const [artifact] = log.definition.kind === 'run' ? artifactsIn(log) : [];
  if (artifact) return `its folder holds what the job saved there, such as ${artifact}`;
  const saved = join(log.dir, 'saved');
  return existsSync(saved) ? `${saved} holds work that is not in the project` : undefined;
}

function unsavedWork({ state }: LoopLog): string | undefined {
  for (const node of [...state.nodes.values(), ...state.removed]) {
    if (node.work?.worktree) return `the work of ${node.spec.id} has not landed`;
    const hasLoss = concernsOf(state, node).open.some(({ kind }) => kind === 'lost-work');
    if (hasLoss) return `\`lmas loop undo\` can still bring back the work that ${node.spec.id} took away`;
  }
  return undefined;
}
