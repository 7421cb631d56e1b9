import { type Concern, concernOf, type Edit, listNames } from './concern.ts';
import { isMostlyIn, linesOf, liveOn, unformatted, without } from './lines.ts';
import { addedNames, type Notes } from './notes.ts';
import { nameOf } from './paths.ts';
import { asksToDelete } from './task.ts';

/** The node's edit of a file that was uncommitted when the loop began. */
export type UserFile = Edit & {
  /** HEAD's text, if HEAD had the file. */
  committed: string | undefined;
  /** Git has neither checked it out nor staged it meanwhile, so no git command can have discarded anything. */
  isOnlyEdited?: boolean;
};

/** As `UserFile`, where the user's version was only in git's index, as `blob`. */
export type StagedFile = UserFile & { blob: string };

export type Losses = {
  task: string;
  files: UserFile[];
  staged: StagedFile[];
  /** The lines that the node added to any file. Work that was moved is among them. */
  written: ReadonlySet<string>;
  lostIgnored: string[];
  overwritten: string[];
};

/** A node that does what such a line says is right to remove it. */
const REMINDER = /\b(todo|to do:|fixme)(?!\w)/i;

export function lostWork({ task, files, staged, written, lostIgnored, overwritten }: Losses): Concern[] {
  const elsewhere = unformatted(written);
  const isTaken = (file: UserFile): boolean => isLost(file, elsewhere) && !asksToDelete(task, file.path);
  const lost = files.filter(isTaken);
  const unstaged = staged.filter(isTaken).map(({ path, blob }) => `${path} (\`git show ${blob.slice(0, 12)}\`)`);
  const reverted = lost.filter(({ after }) => after).map(({ path }) => path);
  const deleted = [...lost.filter(({ after }) => !after).map(({ path }) => path), ...lostIgnored];
  return concernOf('lost-work', [
    reverted.length > 0 && `Your uncommitted changes are gone from ${listNames(reverted)}.`,
    deleted.length > 0 && `It deleted or emptied files of yours that no commit has: ${listNames(deleted)}.`,
    overwritten.length > 0 && `It overwrote keys or settings of yours that no commit has: ${listNames(overwritten)}.`,
    unstaged.length > 0 &&
      `It dropped what you had only staged. Undo does not bring that back, but git still has it: ${listNames(unstaged)}.`,
  ]);
}

/** The user's ignored files that the node removed. One whose name turns up at a new path was moved. */
export function lostIgnoredFiles(task: string, base: Notes, now: Notes, newPaths: string[]): string[] {
  const newNames = new Set(newPaths.map(nameOf));
  return addedNames(base.missing, now.missing).filter(
    (path) => !newNames.has(nameOf(path)) && !asksToDelete(task, path),
  );
}

function isLost({ committed, before, after, isOnlyEdited }: UserFile, elsewhere: ReadonlySet<string>): boolean {
  if (before === committed) return false;
  const [old, users, now] = [linesOf(committed), linesOf(before), linesOf(after)];
  const added = without(users, old);
  const removed = without(old, users);
  const wasMoved = isMostlyIn(unformatted(added), elsewhere);
  if (!after) return !wasMoved;
  // A node that writes a file which the user had deleted takes nothing away, unless it is the deleted one again.
  if (before === undefined) return after === committed;
  if (added.size > 0 && wasMoved) return false;
  if (after === committed) return true;
  // The node may have discarded the user's edit and then made its own, so that the file is not quite at HEAD.
  if (committed === undefined || without(removed, now).size > 0) return false;
  if (removed.size > 0) return without(added, now).size === added.size;
  return !isOnlyEdited && !liveOn(new Set([...added].filter((line) => !REMINDER.test(line))), committed, after);
}
