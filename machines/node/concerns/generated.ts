import { endingIn, lyingIn } from './paths.ts';

const FOLDERS = lyingIn(`
  node_modules bower_components .pnpm-store .yarn .npm vendor Pods .bundle deps .?venv* site-packages .eggs *.egg-info
  dist dist-* build _build cmake-build-* CMakeFiles out target obj bin/(Debug|Release) _site DerivedData .build
  .next .nuxt .output .svelte-kit .astro .angular .docusaurus .expo .vercel .wrangler storybook-static zig-out
  __pycache__ .cache .*[_-]cache .turbo .nx .vite .tox .nox .hypothesis .gradle .dart_tool .terraform .stack-work
  .ipynb_checkpoints coverage htmlcov .nyc_output test-results playwright-report TestResults blib
`);

const FILES = endingIn(`
  *.(py[co]|o|a|so|dylib|dll|exe|class|tsbuildinfo|log|pid|sw[op]|gc(da|no)|profraw) *.[cm]?js.map
  .DS_Store Thumbs.db .*cache .coverage(.*)? coverage.(out|xml|json) lcov.info junit.xml next-env.d.ts
`);

const CACHE_FOLDERS = lyingIn('__pycache__ .(pytest|mypy|ruff)_cache .hypothesis .nyc_output');
const CACHE_FILES = endingIn('*.(py[co]|tsbuildinfo) .DS_Store .eslintcache .coverage');

/** Where package managers install a project's dependencies. */
export const INSTALL_FOLDERS = ['node_modules', '.venv', 'venv', 'vendor'];

/** Whether tools usually install, build or cache this path. A folder's path ends in a slash. */
export function isGenerated(path: string): boolean {
  return FOLDERS.test(path) || FILES.test(path);
}

/** Narrower than `isGenerated`: a cache that running the code leaves behind, and that is never anyone's work. */
export function isByProduct(path: string): boolean {
  return CACHE_FOLDERS.test(path) || CACHE_FILES.test(path);
}
