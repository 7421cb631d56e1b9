import * as z from 'zod';
import { Change, Checkpoint, Examined } from './concerns/concern.ts';

/** A node's own changes lie between `base` and `last`. What anyone else changes meanwhile is merged into `base`. */
export const Work = z.object({
  base: Checkpoint,
  last: Checkpoint,
  /** A turn or a job of the node may have written since `last`, so further changes are its own. */
  isBusy: z.boolean(),
  hasServices: z.boolean().optional(),
  /** When `last` was taken. */
  at: z.number().optional(),
  /** A turn has written one of the node's outputs, which may be ignored or have the same bytes as before. */
  hasOutput: z.boolean().optional(),
  /** Files in which someone else's edit conflicts with the node's. `base` lacks that edit, so it looks like the node's. */
  mixed: z.array(z.string()).optional(),
  /** Files that the user saved during the loop, and had not committed when this node got them. */
  saved: z.array(z.string()).optional(),
  /** Until the work has landed: its worktree, the name that it was acquired under, and the user's tree that it builds on. */
  worktree: z
    .object({
      folder: z.string(),
      key: z.string(),
      origin: z.string(),
      /** What the node had changed in the user's tree before it was reopened. */
      earlier: z.object({ before: z.string(), after: z.string() }).optional(),
    })
    .optional(),
});
export type Work = z.infer<typeof Work>;

/** Whether none of the work is in the user's tree. */
export function isOnlyInWorktree(work: Work | undefined): boolean {
  return work?.worktree !== undefined && work.worktree.earlier === undefined;
}

/**
 * The ignored files of a node's worktree: the paths that `landed`, and some of those that were `left`, which go to
 * `leftIn`. `replacedIn` has the project's files that the first replaced.
 */
export const IgnoredFiles = z.object({
  landed: z.array(z.string()),
  left: z.array(z.string()),
  leftIn: z.string(),
  replacedIn: z.string().optional(),
});
export type IgnoredFiles = z.infer<typeof IgnoredFiles>;

/** What was found in a node's own changes. `files` lists the first of `fileCount`. */
export const Findings = z.object({ ...Examined.shape, files: z.array(Change), fileCount: z.int() });
export type Findings = z.infer<typeof Findings>;

/** Files were only `added`, or some that existed were `changed`. */
export const Movement = z.enum(['added', 'changed']);
export type Movement = z.infer<typeof Movement>;

/** Such as the nohup.out of `lmas loop run` itself, which grows all the time. */
const LOG_FILE = /\.(log|out|err)$/;

/** The changes that can make evidence out of date. */
export function withoutLogs(changes: Change[]): Change[] {
  return changes.filter(({ path }) => !LOG_FILE.test(path));
}

export function movementOf(changes: Change[]): Movement | undefined {
  const counted = withoutLogs(changes);
  if (counted.length === 0) return undefined;
  return counted.every(({ status }) => status === 'added') ? 'added' : 'changed';
}
