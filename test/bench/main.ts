import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { table } from '../../plugin/render/table.ts';
import type { Row } from './measure.ts';

// `npm run bench -- runs wake` runs only those parts.
const PARTS = {
  runs: async () => (await import('./runs.ts')).benchRuns(),
  wake: async () => (await import('./wake.ts')).benchWake(),
  loop: async () => (await import('./loop.ts')).benchLoop(),
  review: async () => (await import('./review.ts')).benchReview(),
  slurm: async () => (await import('./slurm.ts')).benchSlurm(),
  agents: async () => (await import('./agents.ts')).benchAgents(),
  parallel: async () => (await import('./parallel.ts')).benchParallel(),
  concerns: async () => (await import('./concerns.ts')).benchConcerns(),
  workspace: async () => (await import('./workspace.ts')).benchWorkspace(),
  web: async () => (await import('./web.ts')).benchWeb(),
  graph: async () => (await import('./graph.ts')).benchGraph(),
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = names.find((name) => !(name in PARTS));
if (unknown) throw new Error(`There is no benchmark "${unknown}". Choose from ${Object.keys(PARTS).join(', ')}.`);

// The logs and worktrees that this process writes itself must stay out of the user's own state.
const stateHome = mkdtempSync(join(tmpdir(), 'lmas-bench-'));
process.env.XDG_STATE_HOME = stateHome;
process.on('exit', () => rmSync(stateHome, { recursive: true, force: true }));

console.log(`Node ${process.version} on ${process.platform}, ${cpus().length} x ${cpus()[0].model}`);
for (const name of names) {
  const rows: Row[] = await PARTS[name]();
  console.log(
    `\n${name}\n${table(rows.map(({ measure, value, target, met }) => [met ? '  ok' : '  MISSED', measure, value, target]))}`,
  );
  if (rows.some(({ met }) => !met)) process.exitCode = 1;
}
