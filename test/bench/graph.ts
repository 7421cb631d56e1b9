import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { drawGraph } from '../../plugin/render/graph-ascii.ts';
import { drawMermaid } from '../../plugin/render/graph-mermaid.ts';
import { checkGraph } from '../../runtime/graphs/check.ts';
import { BIN } from '../support/cli.ts';

const [SMALL, LARGE] = [1000, 5000];
const MOST_GROWTH = 2;

/** For each shape, the nodes that node `n` of `count` waits for. */
const SHAPES = {
  chain: (n) => [n - 1],
  'fork and join': (n, count) => (n === count - 1 ? range(n) : [0]),
  mesh: (n) => [n - 1, n - 17, Math.floor(n / 2)],
};

const IMPORT_BYTES = 1_500_000;
const MOST_IMPORT_MS = 2000;
const IMPORTED_TASKS = 3000;

/** For each format, a plan with a task for each of `texts`. */
const PLANS = {
  Ralph: (texts) =>
    JSON.stringify({
      userStories: texts.map((text, n) => ({ id: n, title: `Story ${n}`, acceptanceCriteria: [text], priority: n })),
    }),
  'Task Master': (texts) =>
    JSON.stringify({
      master: { tasks: texts.map((details, n) => ({ id: n, title: `Task ${n}`, details, dependencies: [n - 1] })) },
    }),
  'Spec Kit': (texts) =>
    texts
      .map((text, n) => `${n % 10 ? '' : `\n## Phase ${n}\n\n`}- [ ] T${1000 + n} ${n % 3 ? '[P] ' : ''}${text}\n`)
      .join(''),
  ralphex: (texts) => texts.map((text, n) => `### Task ${n}: Step\n\n- [ ] ${text}\n\n`).join(''),
  checklist: (texts) => texts.map((text, n) => `- [ ] Step ${n}: ${text}\n`).join(''),
};

/** The time for each node at 5,000 nodes over that at 1,000, in the worst shape. Linear work gives 1, quadratic 5. */
export function benchGraph() {
  const texts = Object.values(SHAPES).map((shape) => [SMALL, LARGE].map((count) => graphText(shape, count)));
  const graphs = texts.map((pair) => pair.map((text) => checkGraph(text).graph));
  const broken = texts.map((pair) => pair.map((text) => text.replaceAll('to: task', 'to: tsak')));
  return [
    row('validate', texts, checkGraph),
    row('validate with every edge wrong', broken, checkGraph),
    row('render, both ways', graphs, (graph) => drawGraph(graph) + drawMermaid(graph)),
    importRow(),
  ];
}

/** The whole command, from its start to its exit. */
function importRow() {
  const dir = mkdtempSync(join(tmpdir(), 'lmas-bench-'));
  const run = (...args) => execFileSync(process.execPath, [BIN, 'graph', ...args], { cwd: dir, stdio: 'ignore' });
  const length = IMPORT_BYTES / IMPORTED_TASKS;
  const text = 'Add the `loans` table: see src/db.js, and keep its rows. '.repeat(length).slice(0, length);
  run('schema');
  const times = Object.entries(PLANS).map(([format, write]) => {
    writeFileSync(join(dir, 'plan'), write(Array(IMPORTED_TASKS).fill(text)));
    const start = performance.now();
    run('import', 'plan', '--force');
    return { format, ms: Math.round(performance.now() - start) };
  });
  rmSync(dir, { recursive: true });
  return {
    measure: 'graph import: 1.5 MB in 3,000 tasks',
    value: times.map(({ format, ms }) => `${format} ${ms} ms`).join(', '),
    target: `under ${MOST_IMPORT_MS} ms`,
    met: times.every(({ ms }) => ms < MOST_IMPORT_MS),
  };
}

function row(name, pairs, work) {
  // The small graph is done several times over, so that both sides do the same work and collect as much garbage.
  const times = pairs.map(([small, large]) => [
    cpuMs(() => range(LARGE / SMALL).map(() => work(small))),
    cpuMs(() => work(large)),
  ]);
  const growth = Math.max(...times.map(([small, large]) => large / small));
  const slowest = Math.max(...times.map(([, large]) => large));
  return {
    measure: `graph ${name}: time per node, 5,000 nodes over 1,000`,
    value: `${growth.toFixed(2)} (${Math.round(slowest)} ms in all)`,
    target: `at most ${MOST_GROWTH}`,
    met: growth <= MOST_GROWTH,
  };
}

function cpuMs(work) {
  const before = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

function graphText(upstreamOf, count) {
  const nodes = range(count).map((n) => `    task-${n}:\n      name: Task ${n}\n      gate: *gate\n`);
  const edges = range(count).flatMap((n) =>
    [...new Set(upstreamOf(n, count))]
      .filter((from) => from >= 0 && from < n)
      .map((from) => `    - { from: task-${from}, to: task-${n} }\n`),
  );
  return `x-gate: &gate { command: npm test }\ngraph:\n  nodes:\n${nodes.join('')}  edges:\n${edges.join('')}`;
}

function range(count) {
  return Array.from({ length: count }, (_, index) => index);
}
