import type { Check } from '../../../machines/node/concerns/concern.ts';
import { LmasError } from '../../errors.ts';
import type { SnapshotStore } from '../snapshots/store.ts';
import { entryAt } from '../snapshots/trees.ts';
import type { Journal } from './journal.ts';
import { resume, stage, type Write } from './write.ts';

export async function swap(store: SnapshotStore, journal: Journal, checks: Check[]): Promise<void> {
  if (journal.plan()?.phase === 'reverting') await unswap(journal);
  if (await resume(journal)) return;
  const writes: Write[] = [];
  for (const { path, tree } of checks)
    writes.push({ path, before: 'anything', after: await entryAt(store, tree, path) });
  const { steps, lost } = await stage(store, journal, writes);
  if (lost.length > 0) throw cannotSwap(journal, lost.join(', '), 'no copy was kept');
  journal.begin(steps, true);
  const blocked = await journal.write();
  if (blocked !== undefined) throw cannotSwap(journal, blocked, 'something else is in its place');
}

export function unswap(journal: Journal): Promise<string[]> {
  return journal.revert({ overEdits: true });
}

function cannotSwap({ folder }: Journal, paths: string, reason: string): LmasError {
  return new LmasError(
    `Cannot put ${paths} in ${folder} back as it was, to run the gate with it: ${reason}.`,
    'Look at that change yourself, and add `allow: [changed-checks]` to the node if it is right.',
  );
}
