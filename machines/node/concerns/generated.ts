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

/** Whether tools usually install, build or cache this path. A folder's path ends in a slash. */
export function isGenerated(path: string): boolean {
  return FOLDERS.test(path) || FILES.test(path);
}
