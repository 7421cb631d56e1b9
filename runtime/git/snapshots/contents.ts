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

/** The bytes of each file, unless it is large or lost. */
export async function readContents(
  store: SnapshotStore,
  files: { path: string; entry: Entry | undefined }[],
): Promise<(Buffer | undefined)[]> {
  const contents: (Buffer | undefined)[] = files.map(() => undefined);
  const wanted = files.flatMap(({ path, entry }, index) =>
    entry && entry.withheld !== 'large' ? { path, entry, index } : [],
  );
  await findContents(store, wanted, async ({ index }, found) => {
    if (typeof found !== 'string') contents[index] = found;
  });
  return contents;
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
export function extractContents<File extends Extraction>(store: SnapshotStore, files: File[]): Promise<File[]> {
  return findContents(store, files, create);
}

/** Calls `use` with each file's content, or a path that has it if it is large. Returns the files that are lost. */
async function findContents<File extends StoredFile>(
  store: SnapshotStore,
  files: File[],
  use: (file: File, found: Buffer | string) => Promise<void>,
): Promise<File[]> {
  const { dir, root } = store;
  const notOnDisk: File[] = [];
  for (const file of files) {
    await pace();
    const { blob } = file.entry;
    const found = await firstMatch(store, file, [
      `${dir}/copies/${blob}`,
      `${dir}/links/${blob}`,
      `${root}/${file.path}`,
    ]);
    if (found === undefined) notOnDisk.push(file);
    else await use(file, found);
  }
  if (!isRepository(root)) return notOnDisk;
  const lost: File[] = [];
  for (let start = 0; start < notOnDisk.length; start += BLOBS_AT_ONCE) {
    const batch = notOnDisk.slice(start, start + BLOBS_AT_ONCE);
    const contents = await readBlobs(store, batch);
    for (const [index, file] of batch.entries()) {
      const content = contents[index];
      if (content) await use(file, content);
      else if (!(await checkOut(store, file, (found) => use(file, found)))) lost.push(file);
    }
  }
  return lost;
}

/** The hash is checked, since a hard link changes with the file that it names. */
async function firstMatch(
  store: SnapshotStore,
  { path, entry }: StoredFile,
  sources: string[],
): Promise<Buffer | string | undefined> {
  const algorithm = await store.algorithm();
  for (const source of sources) {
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
async function readBlobs({ root, oldDir }: SnapshotStore, files: StoredFile[]): Promise<(Buffer | undefined)[]> {
  const blobs = files.map(({ entry }) => entry.blob);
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
function checkOut(
  store: SnapshotStore,
  file: StoredFile,
  use: (found: Buffer | string) => Promise<void>,
): Promise<boolean> {
  return store.withScratch(async (scratch) => {
    const outputFile = join(scratch, 'file');
    await runGit(store.root, ['cat-file', '--filters', `HEAD:${file.path}`], { outputFile });
    const found = await firstMatch(store, file, [outputFile]);
    if (found !== undefined) await use(found);
    return found !== undefined;
  });
}
