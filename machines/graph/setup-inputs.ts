const LOCKFILE =
  /(\.lockb?|\.lockfile|[-.]lock\.(json|ya?ml|hcl)|(^|\/)(npm-shrinkwrap\.json|go\.sum|Package\.resolved))$/;

/** Not every project has a lockfile, and a manifest can change without it. */
const MANIFEST =
  /(^|\/)((package|composer)\.json|\.npmrc|(pyproject|Cargo)\.toml|setup\.(py|cfg)|requirements[^/]*\.txt|(environment|pnpm-workspace)\.ya?ml|(Pip|Gem)file|go\.mod|pom\.xml)$/;

export function isLockfile(path: string): boolean {
  return LOCKFILE.test(path);
}

/** The paths on which the result of the `setup` command depends: lockfiles, manifests and the files that it names. */
export function setupInputs(command: string, paths: Iterable<string>): string[] {
  const words = new Set(command.split(/[\s;&|<>()='"]+/).map((word) => word.replace(/^\.\//, '')));
  return [...paths].filter((path) => isLockfile(path) || MANIFEST.test(path) || words.has(path));
}
