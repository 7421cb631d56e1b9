import * as z from 'zod';

const Facts = z.record(z.string(), z.string());
export type Facts = z.infer<typeof Facts>;

/** What a checkpoint holds beside its snapshot. In a group that is only a set of names, each value is empty. */
export const Notes = z.object({
  /** `repository` if there is one, with its `branch`, `head` and `hooksPath` if it has them. */
  git: Facts,
  /** Each stash's message, by its commit. */
  stashes: Facts,
  /** The blob that HEAD has at each uncommitted path. Empty if it has none. */
  uncommitted: Facts,
  /** The paths marked assume-unchanged or skip-worktree. */
  skipped: Facts,
  /** What git ignores. A folder stands for all that is in it, and ends in a slash. */
  ignored: Facts,
  /** The lines of the ignore files that no snapshot has, as `ignoreRule` names them. */
  ignoreRules: Facts,
  /** A hash of each hook and git setting, and of each ignored file that could steer agents. */
  rules: Facts,
  /** The id of the saved text of each ignored file that configures a runner. */
  configs: Facts,
  /** The programs in `node_modules/.bin`, as `describeProgram` gives them. */
  programs: Facts,
  /** The user's ignored files that are gone. */
  missing: Facts,
});
export type Notes = z.infer<typeof Notes>;

export function notesFrom(group: (name: keyof Notes) => Facts): Notes {
  return Notes.parse(Object.fromEntries(Notes.keyof().options.map((name) => [name, group(name)])));
}

export function setOf(names: readonly string[]): Facts {
  return Object.fromEntries(names.map((name) => [name, '']));
}

export function addedNames(before: Facts, after: Facts): string[] {
  return Object.keys(after).filter((name) => !Object.hasOwn(before, name));
}

/** The names that were added, removed or given another value. */
export function changedNames(before: Facts, after: Facts): string[] {
  return Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name]);
}

/** `base` with the change from `from` to `to`. A fact that also differs between `base` and `from` stays as in `base`. */
export function rebaseNotes(base: Notes, from: Notes, to: Notes): Notes {
  return notesFrom((group) => {
    const facts = new Map(Object.entries(base[group]));
    for (const name of changedNames(from[group], to[group])) {
      if (base[group][name] !== from[group][name]) continue;
      const value = to[group][name];
      if (value === undefined) facts.delete(name);
      else facts.set(name, value);
    }
    return Object.fromEntries(facts);
  });
}
