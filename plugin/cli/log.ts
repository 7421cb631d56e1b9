import { type Command, Option } from 'commander';
import * as z from 'zod';
import { Duration } from '../../machines/duration.ts';
import { LmasError } from '../../runtime/errors.ts';
import type { Step } from '../../runtime/log/event-log.ts';
import { followUntil } from '../../runtime/log/follow.ts';
import { findProjectAround } from '../../runtime/system/project.ts';
import { realWorld } from '../../runtime/system/world.ts';
import { counted, oneLine } from '../../runtime/text.ts';
import { prune } from '../commands/prune.ts';
import { findWork, type Work } from '../commands/work.ts';
import { timelineEnd, timelineHead, timelineStep } from '../render/timeline.ts';
import { registerAdopt } from './adopt.ts';
import { parsedBy, report, terminalWidth } from './output.ts';

type LogOptions = { follow?: boolean; at?: number; json?: boolean };
type PruneOptions = { olderThan: number; dryRun?: boolean; json?: boolean };

const Seq = z.string().regex(/^\d+$/, 'Give the number of an event.').transform(Number);

export function register(program: Command): void {
  program
    .command('log')
    .summary('show what happened to a run, a loop or a review, and what is owed now')
    .description('Show the timeline of a run, a loop or a review, and what is owed now. It never changes anything.')
    .argument('[id]', "its id, a unique start or end of it, or a run's folder (default: the latest)")
    .option('-f, --follow', 'keep printing events until it has finished')
    .addOption(new Option('--at <seq>', 'show the state as of that event').argParser(parsedBy(Seq)).conflicts('follow'))
    .option('--json', 'print JSON; with --follow, a line for each event')
    .addHelpText('after', '\nExample:\n  lmas log --follow')
    .action(showLog);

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

  registerAdopt(program);
}

async function showLog(id: string | undefined, options: LogOptions): Promise<void> {
  const steps: Step[] = [];
  const work = findWork(findProjectAround('.'), id, { through: options.at, onStep: (step) => steps.push(step) });
  const { log } = work;
  if (options.at !== undefined && options.at >= log.length) {
    throw new LmasError(`${log.id} has no event ${options.at}.`, `See \`lmas log ${log.id}\` for those it has.`);
  }
  if (options.follow) return followLog(work, steps, options);

  const state = log.isReadable ? log.definition.describe(log.state) : null;
  // What is owed depends on the world as well as the log, and only today's can be seen.
  const status = options.at === undefined ? await work.status() : undefined;
  const data = {
    id: log.id,
    kind: log.definition.kind,
    state,
    torn: log.torn,
    inert: log.readOnly,
    events: steps.map(eventData),
    ...status,
  };
  const ending = status ? timelineEnd(log, status) : oneLine(`As of event ${options.at}: ${state}`);
  report(options, data, () =>
    [timelineHead(log), ...steps.map((step) => timelineStep(step, terminalWidth())), '', ending].join('\n'),
  );
}

async function followLog({ log, status: statusOf }: Work, steps: Step[], { json }: LogOptions): Promise<void> {
  if (!json) console.log(timelineHead(log));
  await followUntil(realWorld, [log.file], () => {
    log.refresh();
    for (const step of steps.splice(0))
      console.log(json ? JSON.stringify(eventData(step)) : timelineStep(step, terminalWidth()));
    const canMove =
      log.exists && (!log.readOnly || log.readOnly.kind === 'remote') && log.isReadable && !log.isFinished;
    return canMove ? undefined : true;
  });
  if (!json) console.log(`\n${timelineEnd(log, await statusOf())}`);
}

function eventData({ record, before, after }: Step): object {
  const { seq, at, type, by } = record;
  return { seq, at, type, by, before: before ?? null, after, record };
}
