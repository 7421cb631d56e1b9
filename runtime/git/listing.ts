import { basename, join } from 'node:path';
import { LmasError } from '../errors.ts';
import { pace } from './pace.ts';
import { walk } from './paths.ts';
import { type GitOptions, git, isRepository, splitAtNul } from './repository.ts';

/** Each path of a working tree, with the id of the blob that the repository has staged for it, if any. */
export type Listing = Map<string, string | undefined>;

const MOST_FILES = 500_000;
/** Outside git nothing says what to ignore, so only what tools install or cache is passed over. */
const GENERATED = new Set(['.git', '.lmas', 'node_modules', '.venv', '__pycache__']);
const SUBMODULE_MODE = '160000';

export async function listFiles(root: string, options: GitOptions = {}): Promise<Listing> {
  const listing: Listing = new Map();
  if (isRepository(root)) await addRepository(listing, root, '', options);
  else await addFolder(listing, root);
  return listing;
}

async function addRepository(listing: Listing, root: string, prefix: string, options: GitOptions = {}): Promise<void> {
  const args = ['ls-files', '-z', '--stage', '--others', '--exclude-standard', '-t'];
  for (const entry of splitAtNul(await git(join(root, prefix), args, options))) {
    await pace();
    // `? path` if untracked, otherwise `H mode blob stage<TAB>path`.
    const [, mode, blob, name = ''] = /^(?:\? |. (\d+) (\w+) \d\t)(.*)$/s.exec(entry) ?? [];
    const path = prefix === '' ? name : join(prefix, name);
    if (mode === SUBMODULE_MODE || name.endsWith('/')) {
      if (isRepository(join(root, path))) await addRepository(listing, root, path);
    } else {
      // A nested repository's blobs are not in the outer object store.
      add(listing, root, path, prefix === '' ? blob : undefined);
    }
  }
}

async function addFolder(listing: Listing, root: string): Promise<void> {
  for (const { path, isFolder } of walk(root, '', (path) => GENERATED.has(basename(path)))) {
    await pace();
    if (!isFolder) add(listing, root, path, undefined);
  }
}

function add(listing: Listing, root: string, path: string, blob: string | undefined): void {
  if (path.includes('\ufffd')) {
    throw new LmasError(`The name of ${join(root, path)} is not UTF-8.`, 'Rename the file, or have git ignore it.');
  }
  if (listing.set(path, blob).size > MOST_FILES) {
    throw new LmasError(`${root} holds over ${MOST_FILES} files.`, 'List data and build output in a .gitignore.');
  }
}
