import { type Concern, concernOf, type Examined, listNames } from './concern.ts';
import { addedNames, type Notes } from './notes.ts';
import { asksForBranch, asksOnlyToCommit } from './task.ts';

export type GitMove = {
  /** Empty in a worktree, where no task can be served by a branch or a commit, since neither lands. */
  task: string;
  base: Notes;
  now: Notes;
  /** Whether the commit that was checked out is still in the history of the one that is. */
  keepsHistory: boolean;
};

export function movedGit({ task, base, now, keepsHistory }: GitMove): Concern[] {
  if (!base.git) return [];
  if (!now.git) return concernOf('moved-git', ['It removed the repository in .git.']);
  const isSameBranch = base.git.branch === now.git.branch;
  const [old, present] = [Object.keys(base.stashes), Object.keys(now.stashes)];
  const left = addedNames(old, present).map((commit) => now.stashes[commit] ?? '');
  const dropped = addedNames(present, old).map((commit) => commit.slice(0, 12));
  return concernOf('moved-git', [
    !isSameBranch &&
      !isOnAskedBranch(task, now) &&
      `It left ${checkedOut(now)} checked out, in place of ${checkedOut(base)}.`,
    isSameBranch &&
      !keepsHistory &&
      `It rewrote history: ${checkedOut(now)} no longer has the commit ${base.git.head?.slice(0, 12)}.`,
    left.length > 0 && `It left a stash behind: ${listNames(left)}.`,
    dropped.length > 0 && `It dropped a stash that was there before: ${listNames(dropped)}.`,
  ]);
}

export function gitWork({ task, base, now }: GitMove): Pick<Examined, 'newBranch' | 'isGitTaskDone'> {
  const isSameBranch = base.git?.branch === now.git?.branch;
  const hasCommitted = base.git?.head !== now.git?.head && asksOnlyToCommit(task);
  return {
    newBranch: isSameBranch || !base.git ? undefined : now.git?.branch,
    isGitTaskDone: hasCommitted || (!isSameBranch && isOnAskedBranch(task, now)) || undefined,
  };
}

function isOnAskedBranch(task: string, { git }: Notes): boolean {
  return git?.branch !== undefined && asksForBranch(task, git.branch);
}

function checkedOut({ git }: Notes): string {
  return git?.branch === undefined ? 'a detached HEAD' : `the branch ${git.branch}`;
}
