import { build } from 'esbuild';

/** The server of `lmas ui` and its page. `shared` holds esbuild's options for every bundle. */
export async function bundleWeb(shared) {
  const server = build({
    ...shared,
    entryPoints: { web: 'plugin/web/main.ts' },
    outExtension: { '.js': '.cjs' },
    format: 'cjs',
    minify: true,
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': 'lmasUrl' },
    banner: { js: `'use strict'; const lmasUrl = require('node:url').pathToFileURL(__filename).href;` },
  });
  const page = build({
    ...shared,
    entryPoints: [
      { in: 'plugin/web/page/main.tsx', out: 'page' },
      { in: 'plugin/web/page/styles/all.css', out: 'page' },
    ],
    platform: 'browser',
    target: ['chrome120', 'firefox121', 'safari17'],
    minify: true,
  });
  return (await Promise.all([server, page])).flatMap(({ outputFiles }) => outputFiles);
}
