import { chmodSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pace } from '../pace.ts';
import { isFileOrLink, statOf, unlessDenied } from '../paths.ts';
import { gitBytes, isRepository, runGit } from '../repository.ts';
import { type Entry, EXECUTABLE_MODE, entryOf, LARGE_BYTES, LINK_MODE, readEntry, readFileOrLink } from './entry.ts';
import { cloneFile } from './keep.ts';
import type { SnapshotStore } from './store.ts';

/** A file of a snapshot. */
export type StoredFile = { path: string; entry: Entry };
export type Extraction = StoredFile & { target: string };

/** Blobs are at most 1 MB, so this bounds the memory that one call to git takes. */
const BLOBS_AT_ONCE = 200;

/** The bytes of a file that is not large, unless they are lost. */
export async function readContent(store: SnapshotStore, file: StoredFile): Promise<Buffer | undefined> {
  const found = await findOnDisk(store, file);
  return Buffer.isBuffer(found) ? found : (await readBlobs(store, [file.entry.blob]))[0];
}

/** Creates each `target` as its snapshot has it. Returns the files whose contents are lost. */
export async function extractFiles<File extends Extraction>(store: SnapshotStore, files: File[]): Promise<File[]> {
  const lost = new Set(await extractContents(store, files));
  for (const file of files) {
    await pace();
    if (file.entry.mode !== LINK_MODE || lost.has(file)) continue;
    const destination = readFileSync(file.target);
    rmSync(file.target);
    symlinkSync(destination, file.target);
  }
  return [...lost];
}

/** As `extractFiles`, but a link becomes a plain file that holds its target's name. */
export async function extractContents<File extends Extraction>(store: SnapshotStore, files: File[]): Promise<File[]> {
  const notOnDisk: File[] = [];
  for (const file of files) {
    await pace();
    const found = await findOnDisk(store, file);
    if (found === undefined) notOnDisk.push(file);
    else await create(file, found);
  }
  const lost: File[] = [];
  for (let start = 0; start < notOnDisk.length; start += BLOBS_AT_ONCE) {
    const batch = notOnDisk.slice(start, start + BLOBS_AT_ONCE);
    const contents = await readBlobs(
      store,
      batch.map(({ entry }) => entry.blob),
    );
    for (const [index, file] of batch.entries()) {
      const content = contents[index];
      if (content) await create(file, content);
      else if (!(await checkOut(store, file))) lost.push(file);
    }
  }
  return lost;
}

/** The content, or a large file's path. The hash is checked, since a hard link changes with the file that it names. */
async function findOnDisk(store: SnapshotStore, { path, entry }: StoredFile): Promise<Buffer | string | undefined> {
  const algorithm = await store.algorithm();
  const { dir, root } = store;
  for (const source of [`${dir}/copies/${entry.blob}`, `${dir}/links/${entry.blob}`, `${root}/${path}`]) {
    const stats = statOf(source);
    if (!isFileOrLink(stats)) continue;
    if (stats.size > LARGE_BYTES) {
      if (entry.withheld && (await readEntry(source, stats, algorithm)).blob === entry.blob) return source;
    } else {
      const content = unlessDenied(() => readFileOrLink(source, stats));
      if (content && entryOf(path, entry.mode, content, algorithm).blob === entry.blob) return content;
    }
  }
  return undefined;
}

async function create({ entry, target }: Extraction, source: Buffer | string): Promise<void> {
  const mode = (entry.mode === EXECUTABLE_MODE ? 0o777 : 0o666) & (entry.withheld === 'secret' ? 0o700 : 0o777);
  if (typeof source !== 'string') return writeFileSync(target, source, { mode });
  await cloneFile(source, target);
  chmodSync(target, mode & 0o755);
}

/** From the repository, or from the loose objects that 0.1.0 wrote. */
async function readBlobs({ root, oldDir }: SnapshotStore, blobs: string[]): Promise<(Buffer | undefined)[]> {
  if (!isRepository(root)) return [];
  // Quoted, since a colon would split the list.
  const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(oldDir, 'objects')), GIT_NO_LAZY_FETCH: '1' };
  const output = await gitBytes(root, ['cat-file', '--batch=%(objectsize)'], { env, input: `${blobs.join('\n')}\n` });
  let position = 0;
  return blobs.map(() => {
    const start = output.indexOf('\n', position) + 1;
    const size = Number(output.toString('utf8', position, start));
    position = Number.isNaN(size) ? start : start + size + 1;
    return Number.isNaN(size) ? undefined : output.subarray(start, start + size);
  });
}

/** A committed file that is large, or that git converts on checkout, has another id in the repository. */
async function checkOut(store: SnapshotStore, file: Extraction): Promise<boolean> {
  if (!isRepository(store.root)) return false;
  return store.withScratch(async (scratch) => {
    const outputFile = join(scratch, 'file');
    await runGit(store.root, ['cat-file', '--filters', `HEAD:${file.path}`], { outputFile });
    const stats = statOf(outputFile);
    if (!stats || (await readEntry(outputFile, stats, await store.algorithm())).blob !== file.entry.blob) return false;
    await create(file, outputFile);
    return true;
  });
}
