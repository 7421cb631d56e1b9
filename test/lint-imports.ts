import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

// Part of `npm run lint`. Biome finds cycles between files, and this finds imports that go the wrong way between folders.

/** A folder imports only those before it. The folders of one inner list do not import each other. */
const LAYERS = [
  'machines',
  ['machines/graph', 'machines/handoff'],
  ...['run', 'node', 'loop', 'review'].map((name) => `machines/${name}`),
  'runtime',
  ...['ports', 'log', 'runs', 'agents', 'graphs', 'loops', 'reviews', 'system', 'git'].map((name) => `runtime/${name}`),
  ...['render', 'commands', 'setup', 'hosts/shared', 'hosts/*/shared'].map((name) => `plugin/${name}`),
  'plugin/hosts/*/v*',
  'plugin/hosts/*',
  'plugin/hosts',
  'plugin/web',
  ['plugin/cli', 'plugin/entry'],
].map((layer) => [layer].flat());

/** These reach a machine only through ports, so that the simulator can run them. */
const PORTS_ONLY = /^runtime\/(log|runs|agents|loops|reviews)\//;
const DIRECT_IO = /'node:(fs|child_process|timers)|Date\.now\(|\bset(Timeout|Interval)\(/;
/** They read the user's own files, which happens before any log exists. */
const READS_INPUT = /^runtime\/(graphs\/|loops\/(inputs|templates)\.ts)/;

/** The innermost folder of `LAYERS` that holds the file. */
function placeOf(file: string) {
  const places = LAYERS.flatMap((folders, rank) =>
    folders.flatMap((pattern) => {
      const folder = new RegExp(`^${pattern.replaceAll('*', '[^/]+')}/`).exec(file)?.[0];
      return folder ? { rank, folder, host: /^plugin\/hosts\/(?!shared)([^/]+)\//.exec(file)?.[1] } : [];
    }),
  );
  return places.sort((a, b) => b.folder.length - a.folder.length)[0];
}

function mayImport(file: string, target: string) {
  const [from, to] = [placeOf(file), placeOf(target)];
  if (READS_INPUT.test(file) && to.folder === 'runtime/system/') return true;
  if (from.host && to.host && from.host !== to.host) return false;
  return to.folder === from.folder || to.rank < from.rank;
}

const files = ['machines', 'runtime', 'plugin']
  .flatMap((top) => readdirSync(top, { recursive: true }).map((name) => join(top, String(name))))
  .filter((file) => /\.tsx?$/.test(file));

const faults = files.flatMap((file) => {
  const text = readFileSync(file, 'utf8');
  const targets = [...text.matchAll(/(?:from |import\()'(\.[^']+\.tsx?)'/g)].map(([, path]) =>
    join(dirname(file), path),
  );
  const usesIo = PORTS_ONLY.test(file) && !READS_INPUT.test(file) && DIRECT_IO.exec(text)?.[0];
  return [
    ...targets.filter((target) => !mayImport(file, target)).map((target) => `${file} may not import ${target}.`),
    ...(usesIo ? [`${file} uses ${usesIo} directly, and not through its World.`] : []),
  ];
});

if (faults.length > 0) {
  console.error([...faults, 'See "Folders" in docs/architecture.md.'].join('\n'));
  process.exitCode = 1;
}
