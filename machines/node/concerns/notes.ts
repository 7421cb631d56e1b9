import * as z from 'zod';

const Facts = z.record(z.string(), z.string()).default({});
export type Facts = z.infer<typeof Facts>;

const Names = z.array(z.string()).default([]);

/** What a checkpoint holds beside its snapshot. */
export const Notes = z.object({
  /** Absent outside git. */
  git: z.object({ branch: z.string(), head: z.string(), hooksPath: z.string() }).partial().optional(),
  /** Each stash's message, by its commit. */
  stashes: Facts,
  /** The blob that HEAD has for each tracked file that differs from it. Empty if HEAD has none. */
  modified: Facts,
  /** The times that git's index has for each of those. They change when git checks the file out or stages it. */
  indexTimes: Facts,
  untracked: Names,
  /** The staged blob of each file, where it is neither HEAD's nor the one in the tree. */
  staged: Facts,
  /** The paths marked assume-unchanged or skip-worktree. */
  skipped: Names,
  /** What git ignores, other than generated files. A folder stands for all that is in it, and ends in a slash. */
  ignored: Names,
  /** The lines of the ignore files that no snapshot has, as `ignoreRule` names them. */
  ignoreRules: Names,
  /** A hash of each hook and git setting, and of each ignored file that could steer agents. */
  rules: Facts,
  /** The id of the saved text of each ignored file that configures a runner. */
  configs: Facts,
  /** A fingerprint of each ignored file that a gate runs as its script, or that `protect` matches. */
  ignoredChecks: Facts,
  /** The programs in `node_modules/.bin`, as `describeProgram` gives them. */
  programs: Facts,
  /** The user's ignored files that are gone. */
  missing: Names,
});
export type Notes = z.infer<typeof Notes>;

export const NO_NOTES: Notes = Notes.parse({});

const FACTS = ['modified', 'indexTimes', 'staged', 'stashes', 'rules', 'configs', 'ignoredChecks', 'programs'] as const;

export function addedNames(before: readonly string[], after: readonly string[]): string[] {
  const old = new Set(before);
  return after.filter((name) => !old.has(name));
}

/** The names that were added, removed or given another value. */
export function changedNames(before: Facts, after: Facts): string[] {
  return Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name]);
}

/**
 * `base` with the change from `from` to `to`. A fact that also differs between `base` and `from` stays as in `base`, and
 * so does `git`.
 */
export function rebaseNotes(base: Notes, from: Notes, to: Notes): Notes {
  const result = { ...base };
  for (const group of ['untracked', 'skipped', 'ignored', 'ignoreRules', 'missing'] as const) {
    const kept = addedNames(addedNames(to[group], from[group]), base[group]);
    result[group] = [...new Set([...kept, ...addedNames(from[group], to[group])])];
  }
  for (const group of FACTS) {
    const facts = new Map(Object.entries(base[group]));
    for (const name of changedNames(from[group], to[group])) {
      if (base[group][name] !== from[group][name]) continue;
      const value = to[group][name];
      if (value === undefined) facts.delete(name);
      else facts.set(name, value);
    }
    result[group] = Object.fromEntries(facts);
  }
  return result;
}

/** `start`, as if the files in `saved` had been uncommitted then as they are in `base`. */
export function withSaved(start: Notes, base: Pick<Notes, 'modified' | 'untracked'>, saved: string[]): Notes {
  const isSaved = new Set(saved);
  const modified = Object.fromEntries(Object.entries(base.modified).filter(([path]) => isSaved.has(path)));
  const untracked = base.untracked.filter((path) => isSaved.has(path));
  return { ...start, modified: { ...start.modified, ...modified }, untracked: [...start.untracked, ...untracked] };
}
