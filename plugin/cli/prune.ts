import { type Command, Option } from 'commander';
import { Duration } from '../../machines/duration.ts';
import { findProjectAround } from '../../runtime/system/project.ts';
import { counted, oneLine } from '../../runtime/text.ts';
import { prune } from '../commands/prune.ts';
import { parsedBy, report } from './output.ts';

type PruneOptions = { olderThan: number; dryRun?: boolean; json?: boolean };

export function register(program: Command): void {
  program
    .command('prune')
    .summary('remove old finished work')
    .description('Remove old finished runs, loops and reviews. A live run or an undelivered wake is never removed.')
    .addOption(
      new Option('--older-than <duration>', 'how long ago it must have finished')
        .argParser(parsedBy(Duration))
        .default(Duration.parse('30d'), '30d'),
    )
    .option('--dry-run', 'only say what would go')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  lmas prune --older-than 7d --dry-run')
    .action(async (options: PruneOptions) => {
      const { removed, kept } = await prune(findProjectAround('.'), options);
      const count = `${options.dryRun ? 'Would remove' : 'Removed'} ${counted(removed.length, 'log')}.`;
      const notes = kept.map(({ id, reason }) => `Kept ${id}: ${reason}.`);
      report(options, { removed, kept }, () => [...removed, ...notes, count].map(oneLine).join('\n'));
    });
}
