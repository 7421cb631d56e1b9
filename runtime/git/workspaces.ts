import { statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Project } from '../ports/project.ts';
import type { ReviewWorkspace, Workspaces } from '../ports/workspace.ts';
import { createStateFolder } from '../system/state-folder.ts';
import { commitSpan, revertCommits } from './commit.ts';
import { keepIgnored, missingIgnored, snapshotIgnored } from './ignored.ts';
import { listFiles } from './listing.ts';
import { type Exclusions, excluder, statOf } from './paths.ts';
import { unfinishedOperation } from './repository.ts';
import { snapshotAsCommitted } from './snapshots/committed.ts';
import type { Keeping } from './snapshots/keep.ts';
import { SnapshotStore } from './snapshots/store.ts';
import type { Tree } from './snapshots/take.ts';
import { differencesAtOnce } from './snapshots/trees.ts';
import { openWorkspace } from './workspace.ts';
import { WorktreePool } from './worktrees/pool.ts';
import { whyNotIsolated } from './worktrees/requirements.ts';
import { Journal, type Journals } from './writes/journal.ts';
import { settleJournals } from './writes/swap.ts';
import { undo } from './writes/undo.ts';

/** The workspaces of the loop whose log is in `logDir`. All their state is on disk, so any process may open them. */
export function openWorkspaces(project: Project, logDir: string): Workspaces {
  const tree = projectTree(project, logDir, [], 'budget');
  const journals = (): Journals => projectJournals(tree, logDir);
  const pool = new WorktreePool(tree, journals, logDir);
  return {
    project: {
      ...openWorkspace(tree, journals),
      unfinishedOperation: () => unfinishedOperation(tree.folder),
      keepIgnored: () => keepIgnored(tree),
      missingIgnored: () => missingIgnored(tree),
      snapshotIgnored: () => snapshotIgnored(tree),
      undo: (id, ...change) => undo(tree, new Journal(journals(), `undo-${id}`), ...change),
      revert: (id, commits, message) => revertCommits(tree.store, id, commits, message),
      commit: (id, span, message) => commitSpan(tree.store, id, span, message),
    },
    whyNotIsolated: () => whyNotIsolated(tree),
    acquire: (node, base, copy) => pool.acquire(node, base, copy),
    at: (folder) => pool.at(folder),
    release: (node) => pool.release(node),
    removeAll: () => pool.removeAll(),
    finishWrites: async () => void (await settleJournals(journals())),
    removeSnapshots: () => removeSnapshots(tree.store, journals()),
  };
}

/** The project without `exclude`, for the review whose log is in `logDir`. No secret file's content is kept. */
export function openReviewWorkspace(project: Project, logDir: string, exclude: Exclusions): ReviewWorkspace {
  const tree = projectTree(project, logDir, exclude, 'text');
  return {
    ...openWorkspace(tree, () => projectJournals(tree, logDir)),
    changedPaths: (from, to) =>
      differencesAtOnce(tree.store, from, to).flatMap(({ path }) => (tree.isExcluded(path) ? [] : path)),
    snapshotAsCommitted: () => snapshotAsCommitted(tree),
  };
}

function projectTree({ root, stateDir }: Project, logDir: string, exclude: Exclusions, keeping: Keeping): Tree {
  return {
    store: new SnapshotStore(root, logDir),
    folder: root,
    listPaths: () => listFiles(root),
    isExcluded: excluder(root, [stateDir, logDir, '.lmas', ...exclude]),
    keeping,
  };
}

/** They are beside the log, unless LMAS_STATE_DIR puts that on another file system. */
function projectJournals({ store, folder }: Tree, logDir: string): Journals {
  if (statSync(logDir).dev === statSync(folder).dev) {
    return { folder, dir: join(store.dir, 'writes'), savedDir: join(logDir, 'saved') };
  }
  const stateDir = join(folder, '.lmas');
  createStateFolder(stateDir);
  return { folder, dir: join(stateDir, 'writes', basename(logDir)), savedDir: join(stateDir, 'saved') };
}

async function removeSnapshots(store: SnapshotStore, journals: Journals): Promise<void> {
  if (statOf(store.dir)?.isSymbolicLink() || !(await settleJournals(journals))) return;
  for (const dir of [journals.dir, store.dir, store.oldDir]) await rm(dir, { recursive: true, force: true });
}
