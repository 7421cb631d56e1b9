import { relative } from 'node:path';
import type { Commit } from '../../machines/loop/events.ts';
import { listNames } from '../../machines/node/concerns/concern.ts';
import type { Undone } from '../../runtime/loops/undo.ts';
import { joinLines, oneLine } from '../../runtime/text.ts';

/** What an undo of `node` did, in the project at `root`. */
export function describeUndo(node: string, undone: Undone, root: string): string {
  const { files, notRestored, savedIn, patch, commit, dependants, interrupted } = undone;
  const lost = notRestored.length > 0 ? ` These could not be restored: ${notRestored.join(', ')}.` : '';
  const lines = [
    `Undid ${node}${files ? ` in ${files}` : ''}.${lost}`,
    savedIn &&
      `The files as they were, with any edit that you made while it was at work, are in ${relative(root, savedIn)}. Cleanup keeps them.`,
    patch &&
      `Its work that had not landed is in ${relative(root, patch)}, which \`git apply\` takes. Cleanup keeps it.`,
    commit && describeRevert(commit),
    dependants.length > 0 && `These build on it and are now SKIP, but their work stays: ${listNames(dependants)}.`,
    interrupted.length > 0 &&
      `These were interrupted meanwhile, and go on at no cost in attempts: ${listNames(interrupted)}.`,
  ];
  return joinLines(...lines.map((line) => line && oneLine(line)));
}

function describeRevert(commit: Commit): string {
  return 'commit' in commit
    ? `The commit ${commit.commit.slice(0, 10)} reverts what it had committed.`
    : `What it had committed was not reverted: ${commit.skipped}. See \`git log\` before you push.`;
}
