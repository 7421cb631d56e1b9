import type { Command } from 'commander';
import { runDefinition } from '../../machines/run/log.ts';
import { EventLog } from '../../runtime/log/event-log.ts';
import { settleRun } from '../../runtime/runs/settle.ts';
import { watchRun } from '../../runtime/runs/wait.ts';
import { FifoToken } from '../../runtime/system/process/liveness.ts';
import { restoreRun } from '../../runtime/system/restore.ts';
import { realWorld } from '../../runtime/system/world.ts';
import { watcherWaker } from '../hosts/all.ts';
import { reopenCommand } from '../render/session-commands.ts';

/** The shim of a job that is running now will call `watch DIR` on whatever lmas is installed when it ends. */
export function register(program: Command): void {
  program
    .command('watch <dir>', { hidden: true })
    // A 0.1.0 plugin that is still loaded gives the shim a command that already ends in `watch DIR`.
    .allowExcessArguments()
    .option('--slurm', 'watch all the Slurm jobs in a folder of runs')
    .option('--restore <exit>', "first put a deleted run back, from its shim's open files")
    .option('--once', 'only bring the run up to date, as when its time is up or its supervisor has died')
    .action(async (dir: string, { slurm, restore, once }: { slurm?: boolean; restore?: string; once?: boolean }) => {
      if (slurm) return (await import('../../runtime/system/slurm/watcher.ts')).watchQueue(dir);
      if (once) return settleRun(new EventLog(realWorld, runDefinition, dir));
      if (restore === undefined || (await restoreRun(dir, restore))) await watchOne(dir);
    });
}

async function watchOne(dir: string): Promise<void> {
  const log = new EventLog(realWorld, runDefinition, dir);
  const { handoff } = log.state.created;
  const waker = handoff && (await watcherWaker(handoff));
  const retries = handoff && reopenCommand(handoff) === undefined;
  const liveness = new FifoToken();
  try {
    await watchRun(log, { liveness, adoptsOrphans: true, wakerFor: () => waker }, { retries });
  } finally {
    liveness.withdraw();
  }
}
