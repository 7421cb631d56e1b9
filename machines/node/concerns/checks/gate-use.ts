/** What the gates of a graph run, as far as their commands and scripts show it. Paths are relative to the project. */
export type GateUse = {
  /** The scripts that decide whether a gate passes. */
  scripts: Set<string>;
  /** The files and folders that a runner is given as its tests or its configuration. A folder ends in a slash. */
  given: Set<string>;
  /** Every path that a command names. */
  named: Set<string>;
  /** By file, the parts of it that run: `scripts.test` of a package.json, or `test:` of a Makefile. */
  parts: Map<string, Set<string>>;
  /** The names of the programs that run. */
  programs: Set<string>;
  /** Where a new file would be used in place of a tool, a Makefile or one of its targets. */
  shadows: Set<string>;
};

export function noUse(): GateUse {
  return {
    scripts: new Set(),
    given: new Set(),
    named: new Set(),
    parts: new Map(),
    programs: new Set(),
    shadows: new Set(),
  };
}
