import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { Duration } from '../../machines/duration.ts';
import { completionRecord, formatRecord, type TextRecord } from '../../runtime/runs/records.ts';
import { refreshRuns, settleRun } from '../../runtime/runs/settle.ts';
import { findRun, type RunStore, runStore, runStoreAt } from '../../runtime/runs/store.ts';
import { viewRun } from '../../runtime/runs/view.ts';
import { awaitRun, cancelRun } from '../../runtime/runs/wait.ts';
import { findProjectAround } from '../../runtime/system/project.ts';
import { realWorld } from '../../runtime/system/world.ts';
import { cancelRecord, statusRecord } from '../render/run-records.ts';
import { parsedBy, report, terminalWidth } from './output.ts';

type RunOptions = { runsDir?: string; json?: boolean };

const RUN = "the run's id, a unique start or end of it, or its folder";

export function register(program: Command): void {
  const command = (name: string, description: string, example: string): Command =>
    program
      .command(name)
      .description(description)
      .addOption(new Option('--runs-dir <folder>', 'look for runs there').env('LMAS_RUNS_DIR'))
      .option('--json', 'print JSON')
      .addHelpText('after', `\nExample:\n  lmas ${name} ${example}`);

  command('status', 'show where a run stands', '16800')
    .argument('<run>', RUN)
    .action(async (run: string, options: RunOptions) => {
      const log = findRun(storeOf(options), run);
      await refreshRuns([log]);
      await settleRun(log);
      print(statusRecord(log), options);
    });

  command('list', "list the project's runs", '--json').action(list);

  command('await', 'wait for a run to end, and print its completion event', '16800')
    .argument('<run>', RUN)
    .action(async (run: string, options: RunOptions) => {
      const log = findRun(storeOf(options), run);
      await awaitRun(log);
      print(completionRecord(log), options);
    });

  command('cancel', "end a run's whole process tree", '--reason "wrong config" 16800')
    .argument('<run>', RUN)
    .option('--reason <text>', 'why, for the record and the agent')
    .option('--grace <duration>', "time between TERM and KILL (default: the run's own, or 10s)", parsedBy(Duration))
    .action(async (run: string, options: RunOptions & { reason?: string; grace?: number }) => {
      // From inside a sandbox the job cannot be seen, and would be taken for gone.
      (await import('../hosts/all.ts')).refuseSandbox(process.env);
      const log = findRun(storeOf(options), run);
      await settleRun(log);
      const wasLive = viewRun(log).endedAt === undefined;
      await cancelRun(log, { reason: options.reason, graceMs: options.grace });
      print(cancelRecord(log, wasLive), options);
    });
}

async function list(options: RunOptions): Promise<void> {
  const { listRuns } = await import('../../runtime/runs/list.ts');
  const { listedRun, tabSeparatedRuns } = await import('../render/run-list.ts');
  const rows = await listRuns(storeOf(options));
  const runs = rows.map(listedRun);
  // Measuring the width of text loads slowly, and only a terminal needs it.
  const forTerminal = process.stdout.isTTY ? await import('../render/run-table.ts') : undefined;
  report(options, runs, () => forTerminal?.runTable(rows, terminalWidth()) ?? tabSeparatedRuns(runs));
}

function storeOf({ runsDir }: RunOptions): RunStore {
  return runsDir ? runStoreAt(realWorld, resolve(runsDir)) : runStore(findProjectAround('.'));
}

function print(record: TextRecord, options: RunOptions): void {
  report(options, record.fields, () => formatRecord(record));
}
