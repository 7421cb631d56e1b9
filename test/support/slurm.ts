import { existsSync } from 'node:fs';
import { afterAll, beforeAll } from 'vitest';
import { type Cluster, startCluster } from '../../fixtures/slurm/cluster.ts';
import { until } from '../../fixtures/until.ts';
import { listProcesses, signalAll } from '../../runtime/system/process/table.ts';
import { parseRecord, read, startScript } from './runs.ts';

/** One cluster for the file's tests. Every command that they run finds it through SLURM_CONF. */
export function useCluster(settings?: Parameters<typeof startCluster>[0]) {
  const cluster = {} as Cluster;
  beforeAll(async () => {
    Object.assign(cluster, await startCluster(settings));
    Object.assign(process.env, cluster.env);
  });
  afterAll(() => cluster.stop?.());
  return cluster;
}

/** Submits a shell script with the real CLI. */
export async function submit(cwd: string, script: string, sbatch: string[] = [], flags: string[] = [], options = {}) {
  const all = ['--on', 'slurm', ...sbatch.flatMap((option) => ['--sbatch', option]), ...flags];
  const { id, dir, handoff } = await startScript(cwd, script, all, options);
  return { id, dir, jobId: handoff.pid_or_job_id };
}

/** The completion event, with no command run to bring it about. */
export async function completion(dir: string) {
  await until('the completion event', () => existsSync(`${dir}/completion_event.txt`), 180_000);
  return parseRecord(read(dir, 'completion_event.txt'));
}

export function untilPrinted(dir: string, text: string) {
  return until(`"${text}" in the job's output`, () => read(dir, 'stdout.log').includes(text));
}

export function watchersOf(project: string) {
  return listProcesses()
    .filter((entry) => entry.command().includes(`watch --slurm ${project}/`))
    .map(({ pid }) => pid);
}

export async function killWatcher(project: string) {
  await until('a watcher', () => watchersOf(project).length > 0);
  signalAll(watchersOf(project), 'SIGKILL');
  await until('its death', () => watchersOf(project).length === 0);
}
