import { recordedFacts } from '../../machines/review/next.ts';
import { changesBetween } from '../git/diff.ts';
import { takeSnapshot } from '../git/snapshot.ts';
import { type ReviewLog, workTree } from './store.ts';

/**
 * The hash of the code as it is. Naming a feedback file takes that file out of the tree, which changes the hash and not
 * the code. The recorded hash is kept then, so that the log alone shows which steps saw the same code.
 */
export async function currentTree(log: ReviewLog, alsoExcluded: string[] = []): Promise<string> {
  const now = await takeSnapshot(workTree(log, alsoExcluded));
  const recorded = recordedFacts(log.state).tree;
  return recorded && changedPaths(log, recorded, now, alsoExcluded).length === 0 ? recorded : now;
}

export function changedPaths(log: ReviewLog, before: string, after: string, alsoExcluded: string[] = []): string[] {
  return changesBetween(workTree(log, alsoExcluded), before, after).map(({ path }) => path);
}
