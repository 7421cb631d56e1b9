import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const dist = join(root, 'dist');

// Bundled CommonJS packages expect `require` and `__filename`.
const commonJsGlobals = `import { createRequire as lmasRequire } from 'node:module';
import { fileURLToPath as lmasPath } from 'node:url';
const require = lmasRequire(import.meta.url), __filename = lmasPath(import.meta.url);`;

const shared = {
  absWorkingDir: root,
  outdir: dist,
  write: false,
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20.19',
  mainFields: ['module', 'main'],
  banner: { js: commonJsGlobals },
};

const builds = await Promise.all([
  // A host keeps its plugin for days, so each is one file that an upgrade cannot take a chunk from.
  // OpenCode 2 rewrites the TUI's import lines as text, which rules out minifying them.
  build({
    ...shared,
    entryPoints: { server: 'plugin/server.ts', tui: 'plugin/tui.ts' },
    external: ['solid-js', '@opentui/*'],
  }),
  // Lazy chunks keep YAML, execa and chokidar out of the start-up of commands that do not use them.
  build({ ...shared, entryPoints: { cli: 'plugin/cli/main.ts' }, splitting: true, minify: true }),
]);

// cli.js goes last: the bin takes it as the sign of a whole bundle.
const isEntry = (file) => basename(file.path) === 'cli.js';
const files = builds.flatMap((result) => result.outputFiles).sort((a, b) => isEntry(a) - isEntry(b));
try {
  mkdirSync(dist, { recursive: true });
  for (const { path, contents } of files) {
    writeFileSync(`${path}.${process.pid}`, contents);
    renameSync(`${path}.${process.pid}`, path);
  }
} catch (error) {
  console.error(`lmas: cannot write its bundle to ${dist} (${error.code}). Run lmas once as that folder's owner.`);
  process.exit(2);
}
