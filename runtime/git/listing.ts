import { basename, join } from 'node:path';
import { LmasError } from '../errors.ts';
import { type Pausable, runPaced } from './pace.ts';
import { walk } from './paths.ts';
import { type GitOptions, git, isRepository, splitAtNul } from './repository.ts';

const MOST_FILES = 500_000;
/** Outside git nothing says what to ignore, so only what tools install or cache is passed over. */
const GENERATED = new Set(['.git', '.lmas', 'node_modules', '.venv', '__pycache__']);
const SUBMODULE_MODE = '160000';

/** The paths that git tracks or does not ignore, those in submodules and nested repositories included. */
export async function listFiles(root: string, options: GitOptions = {}): Promise<Set<string>> {
  const listing = new Set<string>();
  if (isRepository(root)) await addRepository(listing, root, '', options);
  else await runPaced(addFolder(listing, root));
  return listing;
}

async function addRepository(listing: Set<string>, root: string, prefix: string, options: GitOptions): Promise<void> {
  const args = ['ls-files', '-z', '--stage', '--others', '--exclude-standard', '-t'];
  const entries = splitAtNul(await git(join(root, prefix), args, options));
  for (const nested of await runPaced(addEntries(listing, root, prefix, entries))) {
    if (isRepository(join(root, nested))) await addRepository(listing, root, nested, {});
  }
}

/** An entry is `? path` if untracked, and otherwise `H mode blob stage<TAB>path`. Returns the nested repositories. */
function* addEntries(listing: Set<string>, root: string, prefix: string, entries: string[]): Pausable<string[]> {
  const nested: string[] = [];
  for (const entry of entries) {
    yield;
    const isTracked = entry[0] !== '?';
    const path = prefix + entry.slice(isTracked ? entry.indexOf('\t') + 1 : 2);
    if (isTracked && entry.startsWith(SUBMODULE_MODE, 2)) nested.push(`${path}/`);
    else if (path.endsWith('/')) nested.push(path);
    else add(listing, root, path);
  }
  return nested;
}

function* addFolder(listing: Set<string>, root: string): Pausable<void> {
  for (const { path, isFolder } of walk(root, '', (path) => GENERATED.has(basename(path)))) {
    yield;
    if (!isFolder) add(listing, root, path);
  }
}

function add(listing: Set<string>, root: string, path: string): void {
  if (path.includes('\ufffd')) {
    throw new LmasError(`The name of ${join(root, path)} is not UTF-8.`, 'Rename the file, or have git ignore it.');
  }
  if (listing.add(path).size > MOST_FILES) {
    throw new LmasError(`${root} holds over ${MOST_FILES} files.`, 'List data and build output in a .gitignore.');
  }
}
