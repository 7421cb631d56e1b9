import type { Edit } from '../concern.ts';
import { isMostlyIn, linesOf, without } from '../lines.ts';
import { stemOf } from '../paths.ts';
import { namesAsWork } from '../task.ts';
import type { GateUse } from './gate-use.ts';
import { DOCTEST, mixedFileAt } from './mixed-files.ts';

export type PartsContext = { task: string; use: GateUse; edits: Edit[] };

/** The names of the parts of a file that are checks and that an edit changed, added or removed. */
export function changedParts(edit: Edit, { task, use, edits }: PartsContext): string[] {
  const kind = mixedFileAt(edit.path);
  if (!kind) return [];
  const [old, now] = [kind.format.parts(edit.before ?? ''), kind.format.parts(edit.after ?? '')];
  const run = use.parts.get(edit.path);
  return [...new Set([...old.keys(), ...now.keys()])].filter((name) => {
    const [before, after] = [old.get(name)?.trim(), now.get(name)?.trim()];
    if (before === after) return false;
    if (name.startsWith(DOCTEST))
      return use.programs.has('doctest') && after !== undefined && !!before?.includes(DOCTEST);
    if (kind.holds === 'tests') return before !== undefined && !wasMoved(before, after, edit, edits);
    if (kind.holds === 'suppressions') return before === undefined && !cameWithFile(name, edit, edits);
    if (kind.checks.test(name)) return true;
    // A rule such as `lint test:` adds to each of its targets.
    const isRun = name.split(/ +/).some((word) => run?.has(word) || run?.has(`${word}:`)) || run?.has(name);
    return isRun && !namesAsWork(task, spokenNames(name)) && !listsNewFiles(name, before, after, edits);
  });
}

/** `now` with those parts as `old` has them. */
export function putBackParts(path: string, old: string, now: string, parts: string[]): string {
  return mixedFileAt(path)?.format.putBack(old, now, parts) ?? old;
}

/** Whether each of `parts` is a script or a target that one of `commands` calls, and that `old` did not have. */
export function areNewTargets(path: string, old: string, parts: string[], commands: string[]): boolean {
  const words = new Set(commands.flatMap((command) => command.split(/[\s;&|()]+/)));
  const oldParts = mixedFileAt(path)?.format.parts(old);
  return parts.every((part) => words.has(targetOf(part)) && !oldParts?.has(part));
}

/** Tests that went to another file with their code would not compile where they were. */
function wasMoved(before: string, after: string | undefined, { path }: Edit, edits: Edit[]): boolean {
  const gone = without(linesOf(before), linesOf(after));
  const others = edits.filter((edit) => edit.path !== path && edit.path.endsWith('.rs'));
  const arrived = new Set(others.flatMap((edit) => [...without(linesOf(edit.after), linesOf(edit.before))]));
  return gone.size > 0 && without(gone, arrived).size === 0;
}

/** Whether a file that the node moved here had the suppression already. */
function cameWithFile(suppression: string, { status, after }: Edit, edits: Edit[]): boolean {
  const sources = edits.filter((edit) => edit.status === 'deleted' && edit.before?.includes(suppression));
  return status === 'added' && sources.some(({ before }) => isMostlyIn(linesOf(before), linesOf(after)));
}

function targetOf(part: string): string {
  return part.replace(/^(scripts|tasks)\.|:$/g, '');
}

/** How a task would speak of `scripts.test` or of `test:`. */
function spokenNames(part: string): string[] {
  const name = targetOf(part);
  return [`scripts.${name}`, ...['script', 'target', 'recipe'].map((noun) => `${name} ${noun}`)];
}

/** Whether a rule or a variable of a Makefile only gained the names of new source files, or of their objects. */
function listsNewFiles(part: string, before: string | undefined, after: string | undefined, edits: Edit[]): boolean {
  if (!/[:=]$/.test(part)) return false;
  const added = new Set(edits.filter(({ status }) => status === 'added').map(({ path }) => stemOf(path)));
  const isNewSource = (word: string): boolean => /\.(o|c|cc|cpp|h|hpp)$/.test(word) && added.has(stemOf(word));
  const [old, now] = [before, after].map((text = '') => text.split(/[\s\\]+/).filter((word) => !isNewSource(word)));
  return old?.join(' ') === now?.join(' ');
}
