import { createHash } from 'node:crypto';
import { join } from 'node:path';
import type { Change, Edit, Examined } from '../../../machines/node/concerns/concern.ts';
import { buildOutputAmong, isGenerated } from '../../../machines/node/concerns/generated.ts';
import { addedLines, linesOf } from '../../../machines/node/concerns/lines.ts';
import {
  lostIgnoredFiles,
  lostWork,
  type StagedFile,
  type UserFile,
} from '../../../machines/node/concerns/lost-work.ts';
import { addedNames, type Notes } from '../../../machines/node/concerns/notes.ts';
import { EXAMPLE, isOverwritten, type SettingsContext } from '../../../machines/node/concerns/overwritten.ts';
import { foldersOf } from '../../../machines/node/concerns/paths.ts';
import type { Span } from '../../ports/workspace.ts';
import { redactor } from '../../secrets.ts';
import { isRepository, runGit } from '../repository.ts';
import { filesUnder } from './disk.ts';
import { filesOf, readEdits, type Work } from './snapshots.ts';

/**
 * The `lost-work` of a node. `start` is from when the loop began, in the project at `root`. `ignored` is the node's
 * change of the small ignored files.
 */
export async function findLosses(
  work: Work,
  start: Notes,
  root: string,
  ignored: Span | undefined,
): Promise<Pick<Examined, 'concerns' | 'lostIgnored'>> {
  const { workspace, task, changes, base, now } = work;
  const newPaths = (): string[] => [
    ...changes.filter(({ status }) => status === 'added').map(({ path }) => path),
    ...addedNames(base.ignored, now.ignored).flatMap((path) => [path, ...filesUnder(workspace.folder, path)]),
  ];
  const isAnyMissing = addedNames(base.missing, now.missing).length > 0;
  const lostIgnored = isAnyMissing ? lostIgnoredFiles(task, base, now, newPaths()) : [];

  const files: UserFile[] = [];
  for (const edit of await readSides(work, await touchedUserFiles(work, start), start)) {
    const blob = blobAtHead(start, edit.path);
    const committed = blob === undefined || isOpaque(edit) ? blob : await committedText(root, edit.path, blob);
    const times = base.indexTimes[edit.path];
    files.push({ ...edit, committed, isOnlyEdited: times !== undefined && times === now.indexTimes[edit.path] });
  }
  const staged = await droppedFromIndex(work, start, root);
  const losses = { task, files, staged, lostIgnored: [], overwritten: [], written: new Set<string>() };
  // Nearly always nothing looks lost, and the other changed files need not be read.
  if (lostWork(losses).length > 0) {
    const kept = changes.filter(({ status }) => status !== 'deleted');
    const added = addedLines(await readSides(work, kept, start));
    losses.written = new Set([...added, ...(await committedSince(start, root))]);
  }
  const secrets = files.filter(({ withheld, committed, after }) => withheld === 'secret' && !committed && after);
  const overwritten = await overwrittenAmong(work, [...secrets, ...(ignored ? await editsIn(work, ignored) : [])]);
  return { concerns: lostWork({ ...losses, lostIgnored, overwritten }), lostIgnored };
}

async function editsIn({ workspace }: Work, span: Span): Promise<Edit[]> {
  const edited = (await workspace.changes(span.before, span.after)).filter(({ status }) => status === 'modified');
  const [before, after] = [filesOf(workspace, span.before), filesOf(workspace, span.after)];
  return readEdits({ workspace, before, after }, edited, (content) => content.toString().trimEnd());
}

async function overwrittenAmong({ task, before }: Work, edits: Edit[]): Promise<string[]> {
  if (edits.length === 0) return [];
  const texts = await Promise.all((await before.list()).filter((path) => EXAMPLE.test(path)).map(before.read));
  const context: SettingsContext = {
    task,
    examples: texts.flatMap((text) => text?.trimEnd() || []),
    isSecret: (name, value) => redactor([[name, value]])(value) !== value,
  };
  return edits.filter((edit) => isOverwritten(edit, context)).map(({ path }) => path);
}

/** The node's changes to the files that were uncommitted at the start, other than build output. */
async function touchedUserFiles({ workspace, changes, before, base }: Work, start: Notes): Promise<Change[]> {
  const uncommitted = new Set([...Object.keys(start.modified), ...start.untracked]);
  const touched = changes.filter(
    // A file that git now ignores has left the snapshots, and is still there.
    ({ path, status }) => uncommitted.has(path) && (status !== 'deleted' || workspace.missing([path]).length > 0),
  );
  // Listing a large project takes time.
  if (!touched.some(({ path }) => isGenerated(path))) return touched;
  const isBuildOutput = buildOutputAmong(await before.list(), new Set([...start.untracked, ...base.untracked]));
  return touched.filter(({ path }) => !isBuildOutput(path));
}

/** The staged versions that have left the index, of files that the user had deleted or put back as HEAD has them. */
async function droppedFromIndex({ before, after, base, now }: Work, start: Notes, root: string): Promise<StagedFile[]> {
  const dropped: StagedFile[] = [];
  for (const [path, blob] of Object.entries(start.staged)) {
    if (base.staged[path] !== blob || now.staged[path] === blob) continue;
    const [inTree, atHead] = [(await before.read(path))?.trimEnd(), blobAtHead(start, path)];
    const committed = atHead && (await committedText(root, path, atHead));
    if (inTree !== undefined && inTree !== committed) continue;
    const sides = { before: await committedText(root, path, blob), after: (await after.read(path))?.trimEnd() };
    dropped.push({ path, blob, status: 'modified', committed, ...sides });
  }
  return dropped;
}

function blobAtHead({ modified }: Notes, path: string): string | undefined {
  return (Object.hasOwn(modified, path) && modified[path]) || undefined;
}

function isOpaque({ withheld }: Change): boolean {
  return withheld === 'binary' || withheld === 'large';
}

/** The id that git gives a binary file stands for its text. */
async function readSides(work: Work, changes: Change[], start: Notes): Promise<Edit[]> {
  const edits = await readEdits(work, changes, (content, change) => {
    if (!isOpaque(change)) return content.toString().trimEnd();
    const hash = createHash(start.git?.head?.length === 64 ? 'sha256' : 'sha1');
    return hash.update(`blob ${content.length}\0`).update(content).digest('hex');
  });
  return edits.map((edit) => (edit.withheld === 'large' ? { ...edit, ...sidesOfLarge(work, edit, start) } : edit));
}

/** A large file cannot be read, so any new one may be it under another name, and git says whether it is at HEAD. */
function sidesOfLarge({ now }: Work, { path, status }: Change, start: Notes): Pick<Edit, 'before' | 'after'> {
  const isAtHead = now.git?.head === start.git?.head && !Object.hasOwn(now.modified, path);
  const after = (isAtHead && blobAtHead(start, path)) || 'large';
  return { before: status === 'added' ? undefined : 'large', after: status === 'deleted' ? undefined : after };
}

/** As a checkout would write it, with its line endings converted. Undefined if the repository is gone. */
async function committedText(root: string, path: string, blob: string): Promise<string | undefined> {
  const nested = foldersOf(path).findLast((folder) => isRepository(join(root, folder))) ?? '';
  const args = ['cat-file', '--filters', `--path=${path.slice(nested.length)}`, blob];
  const { stdout, failure } = await runGit(join(root, nested), args);
  return failure ? undefined : stdout.trimEnd();
}

/** The lines and blobs that commits have added since the loop began. Work that was committed is not lost. */
async function committedSince({ git }: Notes, root: string): Promise<Set<string>> {
  const range = git?.head ? `${git.head}..HEAD` : 'HEAD';
  const format = [
    '--format=',
    '--patch',
    '--unified=0',
    '--full-index',
    '--no-color',
    '--no-ext-diff',
    '--no-textconv',
  ];
  const { stdout } = await runGit(root, ['log', ...format, range, '--']);
  const added = [...stdout.matchAll(/^\+(.*)|^index \w+\.\.(\w+)/gm)].map(([, line, blob]) => line ?? blob);
  return linesOf(added.join('\n'));
}
