import { changedRules } from '../../../machines/node/concerns/changed-rules.ts';
import { type Checkpoint, type Examined, ignoredSpan } from '../../../machines/node/concerns/concern.ts';
import { hiddenWork } from '../../../machines/node/concerns/hidden-work.ts';
import { gitWork, movedGit } from '../../../machines/node/concerns/moved-git.ts';
import { NO_NOTES, type Notes, rebaseNotes, withSaved } from '../../../machines/node/concerns/notes.ts';
import type { CheckedGraph, Examination, Examiner } from '../../ports/examiner.ts';
import type { Project } from '../../ports/project.ts';
import type { ProjectWorkspace, Workspace } from '../../ports/workspace.ts';
import { hiddenFolders } from '../hidden.ts';
import { isInHistory, isRepository } from '../repository.ts';
import { changedChecks, combineChecks } from './checks.ts';
import { followGates } from './follow-gates.ts';
import { type GitState, GitStateReader } from './git-state.ts';
import { changedIgnoredChecks, noteIgnoredChecks } from './ignored-checks.ts';
import { findIgnoredWork } from './ignored-work.ts';
import { findLosses } from './losses.ts';
import { NoteStore } from './note-store.ts';
import { filesOf, type Work } from './snapshots.ts';
import { takeNotes } from './take-notes.ts';

/** The examiner of one loop or review. It keeps its notes in `logDir`. */
export function openExaminer(project: Project, logDir: string): Examiner {
  const store = new NoteStore(logDir);
  const readers = new Map<string, GitStateReader>();

  async function gitStateOf(folder: string): Promise<GitState | undefined> {
    const reader = readers.get(folder) ?? new GitStateReader(folder);
    readers.set(folder, reader);
    return isRepository(folder) ? reader.read() : undefined;
  }

  async function checkpoint(workspace: Workspace | ProjectWorkspace, graph?: CheckedGraph): Promise<Checkpoint> {
    const { folder } = workspace;
    const [state, tree, missing, ignored] = await Promise.all([
      gitStateOf(folder),
      workspace.snapshot(),
      'missingIgnored' in workspace ? workspace.missingIgnored() : [],
      'snapshotIgnored' in workspace ? workspace.snapshotIgnored() : undefined,
    ]);
    const own = hiddenFolders(project);
    if (state) state.ignored = state.ignored.filter((entry) => !own.some((path) => entry.startsWith(`${path}/`)));
    const notes = await takeNotes(folder, state, store);
    const ignoredChecks = state && graph ? await noteIgnoredChecks(folder, state.ignored, graph) : {};
    return { tree, rest: store.saveNotes({ ...notes, missing, ignoredChecks }), ...(ignored && { ignored }) };
  }

  async function rebase(workspace: Workspace, base: Checkpoint, from: Checkpoint, to: Checkpoint): Promise<Checkpoint> {
    const tree = await workspace.rebase(base.tree, from.tree, to.tree);
    const [old, left, found] = [base, from, to].map((point) => store.notesOf(point));
    if (!old || !left || !found) return { tree, rest: base.rest ?? to.rest };
    const ignored =
      base.ignored && from.ignored && to.ignored
        ? await workspace.rebase(base.ignored, from.ignored, to.ignored)
        : to.ignored;
    // A node that has only added commits is not to blame for where the user then takes the branch.
    const isClean = old.git?.branch === left.git?.branch && (await keepsHistory(workspace, old, left));
    return {
      tree,
      rest: store.saveNotes({ ...rebaseNotes(old, left, found), git: isClean ? found.git : old.git }),
      ...(ignored && { ignored }),
    };
  }

  async function examine(workspace: Workspace, request: Examination): Promise<Examined> {
    const { graph, node, graphFile } = request;
    const now = store.notesOf(request.now) ?? NO_NOTES;
    const base = store.notesOf(request.base) ?? now;
    const start = store.notesOf(request.start) ?? NO_NOTES;
    const changes = await workspace.changes(request.base.tree, request.now.tree);
    const [before, after] = [filesOf(workspace, request.base.tree), filesOf(workspace, request.now.tree)];
    const task = [node.name, node.description].join('\n\n');
    const work: Work = { workspace, task, changes, before, after, base, now };
    const gates = [...graph.nodes, node].map(({ gate }) => gate);
    const use = await followGates(gates, before);
    // A worktree's HEAD is a commit of our own, which is replaced whenever the user's tree is merged in.
    const isWorktree = workspace.folder !== project.root;
    const move = {
      task: isWorktree ? '' : task,
      base,
      now,
      keepsHistory: isWorktree || (await keepsHistory(workspace, base, now)),
    };
    const isSaved = new Set(request.saved);
    const saved = changes.map(({ path }) => path).filter((path) => isSaved.has(path));
    // A worktree's HEAD holds the user's uncommitted work too, so only their own folder can tell which that is.
    const users = isWorktree && saved.length > 0 ? await gitStateOf(project.root) : undefined;
    const { concerns: losses, lostIgnored } = await findLosses(
      work,
      withSaved(start, users ?? base, saved),
      project.root,
      ignoredSpan(request.base, request.now),
    );
    return {
      concerns: [
        ...hiddenWork({ base, now, changes, ignoredWork: await findIgnoredWork(work), programs: use.programs }),
        ...(await changedIgnoredChecks(work, graph.protect)),
        ...changedRules(changes, base, now, graphFile),
        ...movedGit(move),
        ...losses,
      ],
      checks: await changedChecks(work, use, graph.protect, store),
      lostIgnored,
      ...gitWork(move),
    };
  }

  async function uncommitted(paths: string[]): Promise<string[]> {
    const state = paths.length > 0 ? await gitStateOf(project.root) : undefined;
    const all = new Set(state && [...Object.keys(state.modified), ...state.untracked]);
    return paths.filter((path) => all.has(path));
  }

  return { checkpoint, rebase, examine, uncommitted, combine: combineChecks };
}

async function keepsHistory({ folder }: Workspace, { git: old }: Notes, { git: now }: Notes): Promise<boolean> {
  if (old?.head === undefined || old.head === now?.head) return true;
  return now?.head !== undefined && isInHistory(folder, old.head, now.head);
}
