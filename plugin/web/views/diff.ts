import parseDiff from 'parse-diff';
import { nodeOf } from '../../../machines/loop/state.ts';
import type { Change } from '../../../machines/node/concerns/concern.ts';
import { authorization } from '../../../machines/review/history.ts';
import { LmasError } from '../../../runtime/errors.ts';
import { findNode } from '../../../runtime/loops/requests.ts';
import type { Diff } from '../../../runtime/ports/workspace.ts';
import { workspaceOf } from '../../../runtime/reviews/tree.ts';
import { readFacts } from '../../../runtime/reviews/view.ts';
import { loopContext } from '../../commands/loop-context.ts';
import { spanOf } from '../../commands/loop-work.ts';
import { openReview } from '../../commands/review-ports.ts';
import { masker } from '../mask.ts';
import { openLoop } from './loop.ts';
import { findPlace, type Place, projectOfLoop, type ViewRequest } from './place.ts';
import { reviewLog } from './review.ts';

/** `before` and `after` are its numbers in the two versions. */
export type DiffLine = { is: 'hunk' | 'add' | 'del' | 'normal'; text: string; before?: number; after?: number };

/** `cut` lines were left out. */
export type DiffFile = Change & { from?: string; added: number; removed: number; lines: DiffLine[]; cut: number };

/** `note` says why there is less than a whole diff. */
type DiffData = { files: DiffFile[]; fileCount: number; note?: string };

const MOST_FILES = 300;
const MOST_LINES_OF_FILE = 2000;
const MOST_LINES = 20_000;
const LONGEST_LINE = 2000;
const LONGEST_PATCH = 5_000_000;
/** These would make code read otherwise than it runs, so they are shown and not dropped. */
const INVISIBLE = /[^\P{Cc}\t\n]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** What a node has changed, or what was built under a review. Secret files are named, and never shown. */
export async function diffView(request: ViewRequest): Promise<{ data: DiffData; paths: string[] }> {
  const place = findPlace(request);
  const diff = place.kind === 'review' ? await reviewDiff(place) : await nodeDiff(place, request.node ?? '');
  return { data: layOut(diff, masker([place.project])), paths: [] };
}

type Found = Diff & { note?: string };

const NOTHING: Found = { changes: [], patch: '' };
const NOT_OURS =
  'The lines cannot be shown: the log is archived, damaged or from elsewhere, so its snapshots are not read.';

async function nodeDiff(place: Place, typed: string): Promise<Found> {
  if (place.kind !== 'loop') throw new LmasError('A run has no diff.', 'Open a loop or a review.');
  const { log } = openLoop(place);
  const node = nodeOf(log.state, findNode(log.state, typed));
  if (log.readOnly) return { changes: node.findings?.files ?? [], patch: '', note: node.work && NOT_OURS };
  const context = loopContext(projectOfLoop(place, log), log);
  const span = await spanOf(context, node);
  return span ? context.workspaces.project.diff(span.before, span.after) : NOTHING;
}

async function reviewDiff(place: Place): Promise<Found> {
  const log = reviewLog(place);
  const granted = authorization(log.state);
  if (!granted) return NOTHING;
  if (log.readOnly) return { ...NOTHING, note: NOT_OURS };
  const review = openReview(log);
  return workspaceOf(review).diff(granted.tree, (await readFacts(review)).tree);
}

function layOut({ changes, patch, note }: Found, mask: (text: string) => string): DiffData {
  const head = patch && patch.length > LONGEST_PATCH ? patch.slice(0, patch.lastIndexOf('\n', LONGEST_PATCH)) : patch;
  // Masked before lines are cut, which could leave half of a secret.
  const visible = (text: string): string => mask(text.replaceAll('\r\n', '\n').replace(INVISIBLE, codePoint));
  const parsed = parseDiff(visible(head ?? '')).map((file) => ({
    ...file,
    from: unquoted(file.from),
    to: unquoted(file.to),
  }));
  const byPath = new Map(parsed.map((file) => [file.deleted ? file.from : file.to, file]));
  const renamed = new Set(parsed.flatMap(({ from, to, deleted }) => (deleted || from === to ? [] : from)));
  const listed = changes.filter(({ path, status }) => status !== 'deleted' || !renamed.has(path));
  let room = MOST_LINES;
  const files = listed.slice(0, MOST_FILES).map((change): DiffFile => {
    const file = byPath.get(visible(change.path));
    const all = file?.chunks.flatMap(linesOf) ?? [];
    const lines = all.slice(0, Math.min(room, MOST_LINES_OF_FILE));
    room -= lines.length;
    const from = file && !file.new && !file.deleted && file.from !== file.to ? file.from : undefined;
    const counts = { added: file?.additions ?? 0, removed: file?.deletions ?? 0, cut: all.length - lines.length };
    return { ...change, from, lines, ...counts };
  });
  const outsideGit = patch === undefined && files.length > 0 ? 'Outside git, only the names of files are shown.' : note;
  const isCut = head !== patch || files.some(({ path, withheld }) => patch && !withheld && !byPath.has(visible(path)));
  const tooLong = isCut ? 'Not every file’s lines can be shown.' : undefined;
  return { files, fileCount: listed.length, note: tooLong ?? outsideGit };
}

function linesOf({ content, changes }: parseDiff.Chunk): DiffLine[] {
  const lines = changes.map((change): DiffLine => {
    if (change.content.startsWith('\\')) return { is: 'hunk', text: change.content };
    const text = change.content.slice(1, LONGEST_LINE) + (change.content.length > LONGEST_LINE ? '…' : '');
    if (change.type === 'normal') return { is: 'normal', text, before: change.ln1, after: change.ln2 };
    return change.type === 'add' ? { is: 'add', text, after: change.ln } : { is: 'del', text, before: change.ln };
  });
  return [{ is: 'hunk', text: content }, ...lines];
}

/** Git escapes a quote, a backslash, a tab and a line break in a name. */
function unquoted(path: string | undefined): string | undefined {
  return path?.replace(/\\(["\\tn])/g, (_, mark: string) => ({ t: '\t', n: '\n' })[mark] ?? mark);
}

function codePoint(character: string): string {
  return `‹U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}›`;
}
