import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { bundleWeb } from '../web/bundle.js';

// Each bundle is one file, so that an upgrade takes nothing from a process that is running.

const root = fileURLToPath(new URL('../..', import.meta.url));
/** The package itself, or a folder that stands in for one that this user cannot write to. */
const place = resolve(process.argv[2] ?? root);
const dist = join(place, 'dist');

const shared = {
  absWorkingDir: root,
  outdir: dist,
  write: false,
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  mainFields: ['module', 'main'],
  // esbuild reads no tsconfig.json under node_modules, so these would otherwise differ once lmas is installed.
  tsconfigRaw: { compilerOptions: { jsx: 'react-jsx', jsxImportSource: 'preact' } },
};

/** All that `start`, `status` and `list` load on demand. The time to start grows with the size of the bundle. */
const QUICK_IMPORTS = /\/(start|runs|list|run-list|run-table|slurm\/launcher)\.ts$/;

const onlyQuickImports = {
  name: 'only-quick-imports',
  setup(plugin) {
    plugin.onResolve({ filter: /./ }, ({ kind, path }) =>
      kind === 'dynamic-import' && !QUICK_IMPORTS.test(path) ? { external: true } : undefined,
    );
  },
};

// The whole CLI goes last: the bin takes it as the sign that all the files are there.
const files = (
  await Promise.all([bundlePlugins(), bundleWeb(shared), bundleCli('quick', [onlyQuickImports]), bundleCli('cli')])
).flat();

try {
  mkdirSync(place, { recursive: true, mode: 0o700 });
  mkdirSync(dist, { recursive: true });
  if (place !== resolve(root)) linkPackageFiles();
  rmSync(join(dist, 'compiled'), { recursive: true, force: true, maxRetries: 3 });
  for (const file of files) {
    writeFileSync(`${file.path}.${process.pid}`, file.text);
    renameSync(`${file.path}.${process.pid}`, file.path);
  }
} catch (error) {
  console.error(`lmas: cannot write its bundle to ${dist} (${error.code}). Check that folder's owner and free space.`);
  process.exit(2);
}

/** OpenCode 2 rewrites the TUI's import lines as text, which rules out minifying them. */
async function bundlePlugins() {
  const { outputFiles } = await build({
    ...shared,
    entryPoints: { server: 'plugin/entry/server.ts', tui: 'plugin/entry/tui.ts' },
    format: 'esm',
    external: ['solid-js', '@opentui/*'],
    // Bundled CommonJS packages expect `require` and `__filename`.
    banner: {
      js: `import { createRequire as lmasRequire } from 'node:module';
import { fileURLToPath as lmasPath } from 'node:url';
const require = lmasRequire(import.meta.url), __filename = lmasPath(import.meta.url);`,
    },
  });
  return outputFiles;
}

/** CommonJS starts faster, and can be given V8's code cache. What is behind `import()` still runs only on demand. */
async function bundleCli(name, plugins = []) {
  const { outputFiles } = await build({
    ...shared,
    entryPoints: ['plugin/cli/main.ts'],
    format: 'cjs',
    minify: true,
    plugins,
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': 'lmasUrl' },
    banner: { js: `'use strict'; const lmasUrl = require('node:url').pathToFileURL(__filename).href;` },
  });
  const [{ text }] = outputFiles;
  const hash = createHash('sha256').update(text).digest('hex').slice(0, 16);
  return { path: join(dist, `${name}.cjs`), text: `// ${hash}\n${text}` };
}

/** A bundle finds its templates and scripts beside its own folder. */
function linkPackageFiles() {
  for (const name of readdirSync(root).filter((entry) => entry !== 'dist')) {
    try {
      symlinkSync(join(root, name), join(place, name));
    } catch (error) {
      if (error.code !== 'EEXIST') throw error;
    }
  }
}
