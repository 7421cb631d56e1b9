import { statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Project } from '../ports/project.ts';
import type { ReviewWorkspace, Workspaces } from '../ports/workspace.ts';
import { createStateFolder } from '../system/state-folder.ts';
import { listFiles } from './listing.ts';
import { type Exclusions, excluder } from './paths.ts';
import { snapshotAsCommitted } from './snapshots/committed.ts';
import type { Keeping } from './snapshots/keep.ts';
import { SnapshotStore } from './snapshots/store.ts';
import type { Tree } from './snapshots/take.ts';
import { differencesAtOnce } from './snapshots/trees.ts';
import { openWorkspace } from './workspace.ts';
import type { Journal } from './writes/journal.ts';
import { openJournal } from './writes/write.ts';

/** The workspaces of the loop whose log is in `logDir`. All their state is on disk, so any process may open them. */
export function openWorkspaces(project: Project, logDir: string): Workspaces {
  const tree = projectTree(project, logDir, [], 'budget');
  const unbuilt = (): never => {
    throw new Error('Worktrees, undo and commit are not built yet.');
  };
  return {
    project: {
      ...openWorkspace(tree, projectJournals(tree, logDir)),
      keepIgnored: async (): Promise<void> => {},
      missingIgnored: async () => [],
      undo: unbuilt,
      commit: unbuilt,
    },
    whyNotIsolated: async () => 'worktrees are not built yet',
    acquire: unbuilt,
    at: unbuilt,
    release: async (): Promise<void> => {},
    removeAll: async (): Promise<void> => {},
  };
}

/** The project without `exclude`, for the review whose log is in `logDir`. No secret file's content is kept. */
export function openReviewWorkspace(project: Project, logDir: string, exclude: Exclusions): ReviewWorkspace {
  const tree = projectTree(project, logDir, exclude, 'text');
  return {
    ...openWorkspace(tree, projectJournals(tree, logDir)),
    changedPaths: (from, to) =>
      differencesAtOnce(tree.store, from, to).flatMap(({ path }) => (tree.isExcluded(path) ? [] : path)),
    snapshotAsCommitted: () => snapshotAsCommitted(tree),
  };
}

function projectTree({ root, stateDir }: Project, logDir: string, exclude: Exclusions, keeping: Keeping): Tree {
  return {
    store: new SnapshotStore(root, logDir),
    folder: root,
    listPaths: async () => (await listFiles(root)).keys(),
    isExcluded: excluder(root, [stateDir, logDir, '.lmas', ...exclude]),
    keeping,
  };
}

/** Files are moved between the project and a journal, so it cannot be beside a log on another file system. */
function projectJournals({ store, folder }: Tree, logDir: string): (id: string) => Journal {
  return (id: string): Journal => {
    const journals = store.folder('writes');
    if (statSync(journals).dev === statSync(folder).dev) return openJournal(folder, journals, id);
    createStateFolder(join(folder, '.lmas'));
    return openJournal(folder, join(folder, '.lmas', 'writes', basename(logDir)), id);
  };
}
