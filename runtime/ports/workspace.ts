import type { Change, Check } from '../../machines/node/concerns/concern.ts';
import type { IgnoredFiles } from '../../machines/node/work.ts';

/** `patch` is a unified diff for a reviewer, with hand-written changes first. Outside git there is none. */
export type Diff = { changes: Change[]; patch: string | undefined };

/** A change of the user's tree, from one snapshot to another. */
export type Span = { before: string; after: string };

/**
 * A folder that nodes work in: the project itself, or a worktree. Snapshots of all the workspaces of one loop can be
 * compared. A method that takes an `id` may be cut short by a kill, and finishes when it is called again with that id.
 */
export type Workspace = {
  folder: string;
  status(): Promise<{ branch?: string; head?: string; uncommitted: string[] }>;
  /** The id of the files that git does not ignore, whose contents it keeps. Equal files give an equal id. */
  snapshot(): Promise<string>;
  /** The paths of a snapshot's files. */
  list(tree: string): Promise<string[]>;
  /** A file of a snapshot, even a secret one, or a link's target. Undefined if there is none, or it is over 1 MB. */
  read(tree: string, path: string): Promise<Buffer | undefined>;
  /** As `read`, for many files at once. */
  readAll(tree: string, paths: string[]): Promise<(Buffer | undefined)[]>;
  /** `tree` with the text of some files replaced. `undefined` removes a file. */
  withFiles(tree: string, files: Map<string, string | undefined>): Promise<string>;
  changes(from: string, to: string): Promise<Change[]>;
  /** `denied` picks those of the changed paths that are withheld as secrets are. */
  diff(from: string, to: string, denied?: (paths: string[]) => Promise<string[]>): Promise<Diff>;
  /** The change as `git apply` takes it, binary files included. */
  patch(from: string, to: string): Promise<string>;
  /** `base` with the change from `from` to `to` merged in. Where that conflicts, the file stays as it is in `base`. */
  rebase(base: string, from: string, to: string): Promise<string>;
  /** Those of the paths that do not exist. */
  missing(paths: string[]): string[];
  /** Whether a file was written or removed since then, ignored ones included. `paths` narrows the search. */
  wasTouchedSince(time: number, paths?: string[]): Promise<boolean>;
  /** Puts each check in the folder as its snapshot has it, and keeps what was there under `id`. */
  swap(id: string, checks: Check[]): Promise<void>;
  /**
   * Puts back what `swap` kept. Does nothing if that is done, or was never begun. Returns where it saved the checks that
   * were edited in between.
   */
  unswap(id: string): Promise<string[]>;
};

/** The user's tree as a review sees it: without the review's own files. */
export type ReviewWorkspace = Workspace & {
  /** As `changes`, for rules that cannot wait. */
  changedPaths(from: string, to: string): string[];
  /** The snapshot that the tree would have without its uncommitted work, that in submodules included. */
  snapshotAsCommitted(): Promise<string>;
};

/** The user's own tree. */
export type ProjectWorkspace = Workspace & {
  /** The git command, such as `merge`, that the user is in the middle of. Aborting it could drop what lands meanwhile. */
  unfinishedOperation(): Promise<string | undefined>;
  /** Keeps the contents of the ignored files, other than dependencies and build output, for `undo`. */
  keepIgnored(): Promise<void>;
  /** A snapshot of the small ignored files that may hold the user's own settings, such as `.env`. */
  snapshotIgnored(): Promise<string>;
  /** The files that `keepIgnored` kept and that are gone now. */
  missingIgnored(): Promise<string[]>;
  /**
   * Takes back a change and keeps later edits, and brings back the kept `ignored` files. A conflict writes nothing.
   * The folder `savedIn` has the files that were replaced or removed, and outlives `removeSnapshots`.
   * `ignoredSpan` lies between two of `snapshotIgnored`, and its edits are taken back too.
   */
  undo(
    id: string,
    span: Span,
    ignored: string[],
    ignoredSpan?: Span,
  ): Promise<{ conflicts: string[] } | { notRestored: string[]; savedIn?: string }>;
  /** Commits that change alone, as the user. `skipped` says why it could not, as when it builds on uncommitted work. */
  commit(id: string, span: Span, message: string): Promise<{ commit: string } | { skipped: string }>;
  /** Makes one commit that takes back `commits`, of which the oldest is first. */
  revert(id: string, commits: string[], message: string): Promise<{ commit: string } | { skipped: string }>;
};

/**
 * The ignored files to land: those among `outputs`, and the `mentioned` ones that the project lacks. An output conflicts
 * with a file of the project's that has changed since it was copied, or if it was not, after the time `since`.
 */
export type Outputs = { outputs: string[]; mentioned?: string[]; since?: number };

/** One node's own folder. */
export type Worktree = Workspace & {
  /** `env` for a process here: it finds this folder's code and not the user's, and has the folder's number. */
  environment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv;
  /** False if `command` has prepared this folder for its present lockfiles. Otherwise run it, and if it passes, end. */
  beginSetup(command: string): Promise<boolean>;
  endSetup(command: string): Promise<void>;
  /**
   * Merges the user's tree into the node's `work`, in this folder. `base` is then the user's tree. `conflicts` are git's
   * own messages, and their markers are in the files. A refresh also copies the ignored files anew, and merges nothing
   * if there would be a conflict.
   */
  catchUp(id: string, work: Span, options?: { isRefresh: boolean }): Promise<{ base: string; conflicts: string[] }>;
  /**
   * Writes `work` and its outputs to the user's tree. It writes nothing and says `moved` if that tree differs from
   * `work.before` in a path that `work` changes, or, without `onlyOverlap`, in anything but logs. `unresolved` names the
   * files that hold a conflict, or that an ignored file of the user's is in the way of.
   */
  land(
    id: string,
    work: Span,
    options: Outputs & { onlyOverlap: boolean },
  ): Promise<{ landed: Span; ignored?: IgnoredFiles } | { moved: true } | { unresolved: string[] }>;
};

/** All the workspaces of one loop. */
export type Workspaces = {
  project: ProjectWorkspace;
  /** Why work in a worktree could fail to land unnoticed here, as a clause, if it could. */
  whyNotIsolated(): Promise<string | undefined>;
  /**
   * Gives `node` a folder, or the one that it has. A new one holds the snapshot `tree`, and the ignored files in `copy`.
   * A folder that has vanished is built again.
   */
  acquire(node: string, tree: string, copy: string[]): Promise<Worktree>;
  /** The worktree that `acquire` gave. */
  at(folder: string): Worktree;
  /** Lets another node have the folder. Call it once the node's work is in a snapshot. */
  release(node: string): Promise<void>;
  /** Removes every worktree. Returns the folder that holds the ignored files that nodes left, if there are any. */
  removeAll(): Promise<string | undefined>;
  /** Puts back a swap, and finishes a landing or an undo that was cut short. */
  finishWrites(): Promise<void>;
  /** Does `finishWrites`, and deletes all that was kept. */
  removeSnapshots(): Promise<void>;
};
