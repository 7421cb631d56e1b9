import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createHome } from '../../fixtures/hosts/home.ts';
import { countSqueueCalls, isSlurmInstalled, startCluster } from '../../fixtures/slurm/cluster.ts';
import { listProcesses } from '../../runtime/system/process/table.ts';

const JOBS = 100;
const MOST_MB = 100;
const WAIT_MS = 30_000;
/** At 0, 2, 4, 8 and 16 s after the last submission, and one under way. */
const MOST_CALLS = 6;

/** What 100 held jobs cost the login node. Memory is the sum of each lmas process's peak resident size. */
export async function benchSlurm() {
  if (!isSlurmInstalled()) return [];
  const cluster = await startCluster();
  const home = createHome();
  try {
    Object.assign(home.env, cluster.env);
    const calls = countSqueueCalls(home.bin);
    const project = home.createProject();
    for (let job = 0; job < JOBS; job += 1) {
      await home.lmas(project, ['start', '--on', 'slurm', '--sbatch=--hold', '--', 'true'], { reject: true });
    }
    const before = calls();
    await sleep(WAIT_MS);
    const asked = calls() - before;

    const ours = listProcesses().filter((entry) => entry.command().includes(project));
    const megabytes = ours.reduce((sum, { pid }) => sum + peakMegabytes(pid), 0);
    return [
      {
        measure: `slurm: memory with ${JOBS} jobs waiting`,
        value: `${Math.round(megabytes)} MB in ${ours.length} process`,
        target: `under ${MOST_MB} MB`,
        met: ours.length === 1 && megabytes < MOST_MB,
      },
      {
        measure: `slurm: squeue calls in the ${WAIT_MS / 1000} s after the last of them`,
        value: String(asked),
        target: `at most ${MOST_CALLS}`,
        met: asked > 0 && asked <= MOST_CALLS,
      },
    ];
  } finally {
    await home.remove();
    await cluster.stop();
  }
}

function peakMegabytes(pid) {
  return Number(/^VmHWM:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}
