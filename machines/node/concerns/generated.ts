import { endingIn, folderOf, foldersOf, lyingIn } from './paths.ts';

/** Tools write to folders of these names, but people name their own so too. */
const PLAIN_FOLDERS = lyingIn('build out target obj deps vendor coverage');

const FOLDERS = lyingIn(`
  node_modules bower_components .pnpm-store .yarn .npm Pods .bundle .?venv* site-packages .eggs *.egg-info
  dist dist-* _build cmake-build-* CMakeFiles bin/(Debug|Release) _site DerivedData .build
  .next .nuxt .output .svelte-kit .astro .angular .docusaurus .expo .vercel .wrangler storybook-static zig-out
  __pycache__ .cache .*[_-]cache .turbo .nx .vite .tox .nox .hypothesis .gradle .dart_tool .terraform .stack-work
  .ipynb_checkpoints htmlcov .nyc_output test-results playwright-report TestResults blib
`);

const FILES = endingIn(`
  *.(py[co]|o|a|so|dylib|dll|exe|class|tsbuildinfo|log|pid|sw[op]|gc(da|no)|profraw) *.[cm]?js.map
  .DS_Store Thumbs.db .*cache .coverage(.*)? coverage.(out|xml|json) lcov.info junit.xml next-env.d.ts
`);

const BUILT_FOLDERS = lyingIn(`
  dist dist-* _?build target/(debug|release) bin/(Debug|Release) _site .next .nuxt .output storybook-static coverage htmlcov
`);

const MANIFESTS = endingIn(`
  package.json composer.json Cargo.toml go.mod pyproject.toml setup.py Gemfile mix.exs pubspec.yaml pom.xml build.sbt
  build.gradle(.kts)? CMakeLists.txt Makefile meson.build *.(cs|fs|vb)proj
`);

const CACHE_FOLDERS = lyingIn('__pycache__ .(pytest|mypy|ruff)_cache .hypothesis .nyc_output');
const CACHE_FILES = endingIn('*.(py[co]|tsbuildinfo) .DS_Store .eslintcache .coverage');

/** Where package managers install a project's dependencies. */
export const INSTALL_FOLDERS = ['node_modules', '.venv', 'venv', 'vendor'];

/** Whether tools usually install, build or cache this path. A folder's path ends in a slash. */
export function isGenerated(path: string): boolean {
  return PLAIN_FOLDERS.test(path) || FOLDERS.test(path) || FILES.test(path);
}

/**
 * As `isGenerated`, for a file that git does not ignore, where a wrong "yes" leaves work unguarded. A folder with a plain
 * name counts only at the top of a package, and only if git tracks nothing in it.
 */
export function buildOutputAmong(paths: string[], untracked: ReadonlySet<string>): (path: string) => boolean {
  const packages = new Set(['', ...paths.filter((path) => MANIFESTS.test(path)).map(folderOf)]);
  const trackedFolders = new Set(paths.filter((path) => !untracked.has(path)).flatMap(foldersOf));
  const isOutputFolder = (folder: string): boolean => {
    const parent = folderOf(folder.slice(0, -1));
    return PLAIN_FOLDERS.test(folder.slice(parent.length)) && packages.has(parent) && !trackedFolders.has(folder);
  };
  return (path: string): boolean =>
    isByProduct(path) ||
    (untracked.has(path) && (FOLDERS.test(path) || FILES.test(path) || foldersOf(path).some(isOutputFolder)));
}

/** Narrower than `isGenerated`: the folder that a build writes anew, if the path is in one. It ends in a slash. */
export function buildFolderOf(path: string): string | undefined {
  return foldersOf(path).find((folder) => BUILT_FOLDERS.test(folder));
}

/** Narrower than `isGenerated`: a cache that running the code leaves behind, and that is never anyone's work. */
export function isByProduct(path: string): boolean {
  return CACHE_FOLDERS.test(path) || CACHE_FILES.test(path);
}
