import type { Command } from 'commander';
import { LmasError } from '../../runtime/errors.ts';
import { findProjectAround } from '../../runtime/system/project.ts';
import { counted, oneLine } from '../../runtime/text.ts';
import { adoptLogs, type ForeignLog, foreignLogs } from '../commands/adopt.ts';
import { requireUser } from '../commands/user-only.ts';
import { isConfirmed } from './ask.ts';
import { report } from './output.ts';

type AdoptOptions = { yes?: boolean; json?: boolean };

export function register(program: Command): void {
  program
    .command('adopt')
    .summary('make the logs of a copied or restored project yours')
    .description('Make the logs of a copied or restored project yours. It shows what would run, and asks.')
    .option('-y, --yes', 'do not ask')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  cp -a project copy && cd copy && lmas adopt')
    .action(adopt);
}

async function adopt(options: AdoptOptions): Promise<void> {
  const project = findProjectAround('.');
  requireUser(project);
  const logs = foreignLogs(project);
  if (logs.length > 0) {
    console.error(preview(logs));
    if (!(await isConfirmed(options, `Adopt ${counted(logs.length, 'log')}?`))) {
      throw new LmasError('Nothing was adopted.', 'If you trust these logs, run `lmas adopt --yes`.');
    }
    adoptLogs(project, logs);
  }
  const done = `Adopted ${counted(logs.length, 'log')}. Run \`lmas\` to see what comes next.`;
  report(options, { adopted: logs }, () => (logs.length > 0 ? done : 'There is no log here to adopt.'));
}

function preview(logs: ForeignLog[]): string {
  const active = logs.filter(({ wouldRun }) => wouldRun.length > 0);
  const idle = logs.length - active.length;
  return [
    ...active.flatMap(({ id, wouldRun }) => [oneLine(id), ...wouldRun.map((line) => `  ${oneLine(line).trim()}`)]),
    ...(idle > 0 ? [`Nothing runs by itself for ${counted(idle, active.length > 0 ? 'other log' : 'log')}.`] : []),
  ].join('\n');
}
