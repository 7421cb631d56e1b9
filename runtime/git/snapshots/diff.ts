import { isUtf8 } from 'node:buffer';
import type { Change } from '../../../machines/node/concerns/concern.ts';
import { LmasError } from '../../errors.ts';
import type { Diff } from '../../ports/workspace.ts';
import { fairOrder } from '../fair-order.ts';
import { looksGenerated } from '../generated.ts';
import { pace } from '../pace.ts';
import { isRepository } from '../repository.ts';
import { diffTree } from './git-trees.ts';
import type { SnapshotStore } from './store.ts';
import type { Difference } from './trees.ts';

/** A prompt cuts the patch at 100,000 characters. Half of that is shared out by folder, and the rest goes by size. */
const SHARED_CHARACTERS = 50_000;
/** More files than this cannot fit in a prompt, however small their changes. */
const MOST_FILES = 1000;
const GENERATED_MARK = /^[+ ]\W*(@generated|(code |auto-?)generated\b.*do not edit)/im;

export function toChange({ path, before, after }: Difference): Change {
  const withheld = after?.withheld ?? before?.withheld;
  return { path, status: !before ? 'added' : after ? 'modified' : 'deleted', ...(withheld && { withheld }) };
}

export async function diffForReview(
  store: SnapshotStore,
  changed: Difference[],
  denied?: (paths: string[]) => Promise<string[]>,
): Promise<Diff> {
  const isDenied = new Set(await denied?.(changed.map(({ path }) => path)));
  const changeOf = (file: Difference): Change => ({
    ...toChange(file),
    ...(isDenied.has(file.path) && { withheld: 'secret' }),
  });
  const changes = changed.map(changeOf);
  if (!isRepository(store.root)) return { changes, patch: undefined };
  const candidates = [];
  for (const file of changed) {
    await pace();
    if (!changeOf(file).withheld)
      candidates.push({ path: file.path, size: 1, isGenerated: looksGenerated(file.path), file });
  }
  if (candidates.length === 0) return { changes, patch: '' };
  const shown = (await handWrittenFirst(candidates, MOST_FILES)).slice(0, MOST_FILES).map(({ file }) => file);
  // --text, or a `-diff` attribute could hide a source file from its reviewer.
  const { output, lost } = await diffTree(store, shown, ['--patch', '--text', '--find-renames']);
  const sections = output
    .toString()
    .split(/(?<=\n)(?=diff --git )/)
    .map((text) => {
      const path = /^diff --git .* "?b\/+(.*?)"?$/m.exec(text)?.[1] ?? '.';
      return {
        path,
        text,
        size: text.length,
        isGenerated: looksGenerated(path) || GENERATED_MARK.test(text.slice(0, 1000)),
      };
    });
  const patch = (await handWrittenFirst(sections, SHARED_CHARACTERS)).map(({ text }) => text).join('');
  const isLost = new Set(lost);
  return {
    changes: changes.map((change) => (isLost.has(change.path) ? { ...change, withheld: 'unreadable' } : change)),
    patch,
  };
}

export async function patchToApply(store: SnapshotStore, changed: Difference[]): Promise<string> {
  if (changed.length === 0) return '';
  const options = ['--patch', '--binary', '--full-index', '--find-renames'];
  const { output, lost } = await diffTree(store, changed, options);
  if (lost.length > 0) {
    throw new LmasError(
      `No patch can be made, as no copy was kept of ${lost.join(', ')}.`,
      'Have git ignore large data and build output.',
    );
  }
  if (isUtf8(output)) return output.toString();
  // A string cannot hold text in another encoding, so the patch gives every file as binary.
  return (await diffTree(store, changed, options, { asBinary: true })).output.toString();
}

async function handWrittenFirst<File extends { path: string; size: number; isGenerated: boolean }>(
  files: File[],
  room: number,
): Promise<File[]> {
  const handWritten = files.filter(({ isGenerated }) => !isGenerated);
  const generated = files.filter(({ isGenerated }) => isGenerated);
  return [...(await fairOrder(handWritten, room)), ...(await fairOrder(generated, room))];
}
