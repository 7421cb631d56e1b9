import { closeSync, constants, lstatSync, openSync, readSync } from 'node:fs';
import { basename, join } from 'node:path';
import { artifacts } from '../../../runtime/reviews/store.ts';
import { OUTPUT_FILE } from '../../../runtime/runs/paths.ts';
import { findPlace, type Place, type ViewRequest } from './place.ts';
import { reviewStepOf } from './review-step.ts';

/** `text` is that of `file` from byte `start` to `end`. `first` and `later` are where two other parts end. */
type OutputData = {
  files: { name: string; size: number }[];
  file?: string;
  text: string;
  start: number;
  end: number;
  first?: number;
  later?: number;
};

const ORDER = ['stdout', 'stderr', 'progress'];
const WINDOW_BYTES = 64 * 1024;
/** How far each end of a part may move to reach a line's. */
const MARGIN_BYTES = 4096;
const MOST_FILES = 200;

/** The part of a run's output that ends at byte `at`, or at its end. The cost is the same for a file of any size. */
export async function outputView(request: ViewRequest): Promise<{ data: OutputData; paths: string[] }> {
  const place = findPlace(request, 'run');
  const { project, dir } = place;
  const own = project.world.store
    .list(dir)
    .filter((name) => OUTPUT_FILE.test(name))
    .sort((a, b) => ORDER.indexOf(stem(a)) - ORDER.indexOf(stem(b)))
    .slice(0, MOST_FILES)
    .map((name) => join(dir, name));
  const ofStep = stepFiles(place);
  const found = [...ofStep, ...own].flatMap((path) => {
    // A cloned project could hold a link to any file.
    const stats = lstatSync(path, { throwIfNoEntry: false });
    return stats?.isFile() ? { path, name: basename(path), size: stats.size } : [];
  });
  const files = found.map(({ name, size }) => ({ name, size }));
  const paths = [dir, ...ofStep];
  const chosen = found.find(({ name }) => name === request.file) ?? found.find(({ size }) => size > 0) ?? found[0];
  if (!chosen) return { data: { files, text: '', start: 0, end: 0 }, paths };
  const part = readWindow(chosen.path, request.at ?? Infinity, chosen.size);
  const others = { first: WINDOW_BYTES, later: part.end + WINDOW_BYTES - MARGIN_BYTES };
  return { data: { files, file: chosen.name, ...part, ...others }, paths };
}

/** A review's step writes its output beside the review's log. In a copied log, the step's folder could be a link. */
function stepFiles(place: Place): string[] {
  const found = reviewStepOf(place);
  if (!found || found.review.readOnly) return [];
  const { stdout, stderr, recheck } = artifacts(found.review, found.step);
  return [stdout, stderr, recheck];
}

function stem(name: string): string {
  return name.slice(0, name.indexOf('.'));
}

function readWindow(path: string, at: number, size: number): Pick<OutputData, 'text' | 'start' | 'end'> {
  const wantedEnd = Math.min(at, size);
  const from = Math.max(0, wantedEnd - WINDOW_BYTES);
  const buffer = Buffer.alloc(wantedEnd - from);
  const fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW);
  try {
    const bytes = buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, from));
    // A part has whole lines, or at least whole words, since half of a secret would not be masked.
    const start = from === 0 ? 0 : (afterBreak((mark) => bytes.subarray(0, MARGIN_BYTES).indexOf(mark)) ?? 0);
    const tail = Math.max(start, bytes.length - MARGIN_BYTES);
    const kept = wantedEnd === size ? undefined : afterBreak((mark) => bytes.subarray(tail).lastIndexOf(mark));
    const end = kept === undefined ? bytes.length : tail + kept;
    return { text: asOnTerminal(bytes.toString('utf8', start, end)), start: from + start, end: from + end };
  } finally {
    closeSync(fd);
  }
}

function afterBreak(find: (mark: string) => number): number | undefined {
  const found = ['\n', '\r', ' '].map(find).find((index) => index >= 0);
  return found === undefined ? undefined : found + 1;
}

/** A progress bar rewrites its line, of which only the last version is kept. */
function asOnTerminal(text: string): string {
  return text
    .split('\n')
    .map((line) => line.split('\r').findLast(Boolean) ?? '')
    .join('\n');
}
