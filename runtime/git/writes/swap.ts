import { readdirSync } from 'node:fs';
import type { Check } from '../../../machines/node/concerns/concern.ts';
import { ifPresent, LmasError } from '../../errors.ts';
import type { SnapshotStore } from '../snapshots/store.ts';
import { entryAt } from '../snapshots/trees.ts';
import { Journal, type Journals } from './journal.ts';
import { resume, stage, type Write, writeStaged } from './write.ts';

const PREFIX = 'swap-';

export async function swap(store: SnapshotStore, journals: Journals, id: string, checks: Check[]): Promise<void> {
  const journal = new Journal(journals, PREFIX + id);
  if (journal.plan()?.phase === 'reverting') await unswap(journals, id);
  if (await resume(journal)) return;
  const writes: Write[] = [];
  for (const { path, tree } of checks)
    writes.push({ path, before: 'anything', after: await entryAt(store, tree, path) });
  const staged = await stage(store, journal, writes);
  if (staged.lost.length > 0) throw cannotSwap(journal, staged.lost, 'no copy was kept');
  const blocked = await writeStaged(journal, staged, true);
  if (blocked.length > 0) throw cannotSwap(journal, blocked, 'something else is in its place');
}

export function unswap(journals: Journals, id: string): Promise<string[]> {
  return new Journal(journals, PREFIX + id).revert({ overEdits: true });
}

/** Puts back every swap and finishes every other write. False, with nothing done, if the journals were copied here. */
export async function settleJournals(journals: Journals): Promise<boolean> {
  const names = ifPresent(() => readdirSync(journals.dir)) ?? [];
  if (names.some((name) => new Journal(journals, name).isForeign)) return false;
  for (const name of names) {
    if (name.startsWith(PREFIX)) await unswap(journals, name.slice(PREFIX.length));
    else await resume(new Journal(journals, name));
    if (name.startsWith('undo-')) new Journal(journals, name).saveReplaced();
  }
  return true;
}

function cannotSwap({ folder }: Journal, paths: string[], reason: string): LmasError {
  return new LmasError(
    `Cannot put ${paths.join(', ')} in ${folder} back as it was, to run the gate with it: ${reason}.`,
    'Look at that change yourself, and add `allow: [changed-checks]` to the node if it is right.',
  );
}
