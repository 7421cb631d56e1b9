import { closeSync, existsSync, openSync, readFileSync, readSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { isGenerated } from '../../../machines/node/concerns/generated.ts';
import { ignoreRule } from '../../../machines/node/concerns/hidden-work.ts';
import { addedNames } from '../../../machines/node/concerns/notes.ts';
import { foldersOf } from '../../../machines/node/concerns/paths.ts';
import { asksToIgnore } from '../../../machines/node/concerns/task.ts';
import { runGit, splitAtNul } from '../repository.ts';
import { filesUnder, ifReadable, statsOf } from './disk.ts';
import type { Work } from './snapshots.ts';

/** The first bytes of a program for Linux or macOS. */
const COMPILED = /^(7f454c46|cffaedfe|cafebabe)$/;
/** Tools mark the virtual environments and caches that they make with these files. */
const MARKERS = ['pyvenv.cfg', 'CACHEDIR.TAG', 'CMakeCache.txt', 'conda-meta'];

/** The files that a node wrote and that git ignores because of the node's own rules. */
export async function findIgnoredWork(work: Work): Promise<string[]> {
  const { workspace, task, changes, before, base, now } = work;
  const { folder } = workspace;
  const isMarked = (path: string): boolean =>
    foldersOf(path).some((above) => MARKERS.some((marker) => existsSync(join(folder, above, marker))));
  const entries = addedNames(base.ignored, now.ignored).filter(
    (path) => !path.startsWith('.opencode/') && !asksToIgnore(task, path) && !isMarked(path),
  );
  if (entries.length === 0) return [];
  const deleted = new Set(changes.filter(({ status }) => status === 'deleted').map(({ path }) => path));
  const hidden = new Set([...(await underNewRules(work, entries)), ...entries.filter((path) => deleted.has(path))]);
  const old = new Set(hidden.size > 0 ? await before.list() : []);
  const oldIgnored = new Set(base.ignored);
  const written: string[] = [];
  for (const path of [...hidden].flatMap((entry) => (entry.endsWith('/') ? filesUnder(folder, entry) : entry))) {
    const file = join(folder, path);
    const wasIgnored = [path, ...foldersOf(path)].some((entry) => oldIgnored.has(entry));
    if (wasIgnored || isGenerated(path) || path.endsWith('.gitignore') || !statsOf(file)?.isFile()) continue;
    if (old.has(path) ? await wasEdited(work, path) : !isCompiled(file)) written.push(path);
  }
  return written;
}

/** A file too large for a snapshot to give back counts as unchanged. */
async function wasEdited({ workspace, before }: Work, path: string): Promise<boolean> {
  const content = await workspace.read(before.tree, path);
  return content !== undefined && !ifReadable(() => readFileSync(join(workspace.folder, path)))?.equals(content);
}

/** Those of the ignored paths whose deciding rule was not there before the node's work. */
async function underNewRules({ workspace, before, base, now }: Work, paths: string[]): Promise<string[]> {
  const input = paths.map((path) => `./${path}\0`).join('');
  const args = ['check-ignore', '-z', '--stdin', '--verbose', '--no-index'];
  // It exits with 1 if the paths are no longer ignored. Each answer is a file, a line number, a pattern and a path.
  const fields = splitAtNul((await runGit(workspace.folder, args, { input })).stdout);
  const found: string[] = [];
  for (let index = 0; index < fields.length; index += 4) {
    const [source = '', , pattern = '', path = ''] = fields.slice(index, index + 4);
    const rule = ignoreRule(resolve(workspace.folder, source), pattern);
    if (base.ignoreRules.includes(rule)) continue;
    const isInSnapshots = !isAbsolute(source) && !dirname(source).startsWith('.git/');
    const oldLines = isInSnapshots ? ((await before.read(source)) ?? '').split('\n') : undefined;
    // A rule that neither snapshots nor notes have is from the user's own `core.excludesFile`.
    const isNew = oldLines ? !oldLines.some((line) => line.trim() === pattern.trim()) : now.ignoreRules.includes(rule);
    if (isNew) found.push(path.slice(2));
  }
  return found;
}

function isCompiled(file: string): boolean {
  const descriptor = ifReadable(() => openSync(file, 'r'));
  if (descriptor === undefined) return false;
  try {
    const start = Buffer.alloc(4);
    readSync(descriptor, start);
    return COMPILED.test(start.toString('hex'));
  } finally {
    closeSync(descriptor);
  }
}
