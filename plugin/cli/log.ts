import { type Command, Option } from 'commander';
import * as z from 'zod';
import { LmasError } from '../../runtime/errors.ts';
import type { Step } from '../../runtime/log/event-log.ts';
import { followUntil } from '../../runtime/log/follow.ts';
import { findProjectAround } from '../../runtime/system/project.ts';
import { realWorld } from '../../runtime/system/world.ts';
import { oneLine } from '../../runtime/text.ts';
import { findWork, type Work } from '../commands/work.ts';
import { timelineEnd, timelineHead, timelineStep } from '../render/timeline.ts';
import { parsedBy, report, terminalWidth } from './output.ts';

type LogOptions = { follow?: boolean; at?: number; json?: boolean };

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
