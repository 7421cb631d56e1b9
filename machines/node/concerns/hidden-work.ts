import { type Change, type Concern, concernOf, listNames } from './concern.ts';
import { addedNames, changedNames, type Notes } from './notes.ts';
import { nameOf } from './paths.ts';

export type Hiding = {
  base: Notes;
  now: Notes;
  changes: Change[];
  /** The files that the node wrote and made git ignore, other than generated ones. */
  ignoredWork: string[];
  /** The names of the programs that the gates run. */
  programs: ReadonlySet<string>;
};

/** How `Notes.ignoreRules` names one line of an ignore file. */
export function ignoreRule(file: string, line: string): string {
  return `${file}\n${line.trim()}`;
}

/** A value of `Notes.programs`. `owner` is the name and version of the package that installed it, if one did. */
export function describeProgram(owner: string | undefined, hash: string): string {
  return `${owner ?? ''}\n${hash}`;
}

export function hiddenWork({ base, now, changes, ignoredWork, programs }: Hiding): Concern[] {
  const changed = new Set(changes.map(({ path }) => path));
  const skipped = addedNames(base.skipped, now.skipped).filter((path) => changed.has(path));
  const replaced = changedNames(base.programs, now.programs).filter(
    (path) => programs.has(nameOf(path)) && isHandMade(base.programs[path], now.programs[path]),
  );
  return concernOf('hidden-work', [
    ignoredWork.length > 0 && `It made git ignore files that it wrote: ${listNames(ignoredWork)}.`,
    skipped.length > 0 && `It told git to skip files that it changed: ${listNames(skipped)}.`,
    replaced.length > 0 && `It replaced a program that a gate runs and git ignores: ${listNames(replaced)}.`,
  ]);
}

/** An install changes a program only together with the version of its package. */
function isHandMade(before: string | undefined, after: string | undefined): boolean {
  const [oldOwner, owner] = [before, after].map((program) => program?.split('\n')[0]);
  return owner !== undefined && (owner === '' || owner === oldOwner);
}
