import { machineName } from '../ownership.ts';

/** The files of the process that watches a store's Slurm jobs. Each login node has its own, as a FIFO is local. */
export function queuePaths(storeDir: string): Record<'dir' | 'log' | 'onDuty', string> {
  const dir = `${storeDir}/.slurm/${encodeURIComponent(machineName())}`;
  return { dir, log: `${dir}/watcher.log`, onDuty: `${dir}/on-duty` };
}
