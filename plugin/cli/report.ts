import type { Command } from 'commander';
import type { Typed } from '../../machines/chart.ts';
import { loopChart } from '../../machines/loop/chart.ts';
import { ofKind, runningLoop } from '../../machines/review/ledger.ts';
import { reviewChart } from '../../machines/review/machine.ts';
import { LmasError } from '../../runtime/errors.ts';
import { EventLog } from '../../runtime/log/event-log.ts';
import { matchId } from '../../runtime/log/ids.ts';
import { findProject, type Project } from '../../runtime/log/project.ts';
import { Shelf } from '../../runtime/log/shelf.ts';
import { archiveDir, type LoopLog, latestLoop, loopShelf } from '../../runtime/loops/shelf.ts';
import { plain } from '../../runtime/markdown.ts';
import { projectRedactor } from '../../runtime/reviews/artifacts.ts';
import { loopCopyDir, type ReviewLog, reviewShelf } from '../../runtime/reviews/shelf.ts';
import { loopReport, reviewReport } from '../render/report.ts';
import { findLoop } from '../review-loop.ts';
import { report } from './output.ts';

export function register(program: Command): void {
  program
    .command('report')
    .description('Write the evidence of a review or a loop as Markdown, for a pull request')
    .argument('[id]', 'a review or a loop, or the start of its id (default: the latest)')
    .option('--json', 'print the id and the Markdown as JSON')
    .action((typed: string | undefined, options: { json?: boolean }) => {
      const project = findProject('.');
      const written = writeReport(project, typed);
      // A model may have repeated a key.
      const markdown = projectRedactor(project.root, plain)(written.markdown);
      report(options, { id: written.id, markdown }, () => markdown);
    });
}

function writeReport(project: Project, typed: string | undefined): { id: string; markdown: string } {
  const loops = [loopShelf(project), new Shelf(loopChart, archiveDir(project))];
  const reviews = [reviewShelf(project), new Shelf(reviewChart, archiveDir(project))];
  const ids = [...loops, ...reviews].flatMap((shelf) => shelf.ids());
  const id = typed === undefined ? latestId(project) : matchId(typed, ids);
  const [review, loop] = [open(reviews, id), open(loops, id)];
  if (review && isWhole(review)) return { id: review.id, markdown: reviewReport(review, (id) => loopOf(review, id)) };
  if (loop && isWhole(loop)) return { id: loop.id, markdown: loopReport(loop) };
  const broken = review ?? loop;
  if (broken) {
    const why = broken.inert?.reason ?? 'its log is empty';
    throw new LmasError(`No report can be made of ${broken.id}: ${why}.`, `Read it with \`lmas log ${broken.id}\`.`);
  }
  const what = typed === undefined ? 'no review or loop' : `no review or loop "${typed}"`;
  throw new LmasError(`There is ${what} in ${project.root}.`, 'See what it has with `lmas log`.');
}

/** A loop that has ended is read from the review's copy, as it was when the review took its result. */
function loopOf(review: ReviewLog, id: string): LoopLog | undefined {
  const isRunning = runningLoop(review.state)?.start.loop === id;
  const copy = isRunning ? undefined : new EventLog(loopChart, loopCopyDir(review, id));
  return [copy, findLoop(review, id)].find(isWhole);
}

/** Whichever of the last review and the last loop moved last. A loop that a review ran is reported with it. */
function latestId(project: Project): string | undefined {
  const shelf = reviewShelf(project);
  const review = open([shelf], shelf.ids().at(-1));
  const loop = latestLoop(project);
  if (!review || !loop) return (review ?? loop)?.id;
  const ranIt = review.isReadable && ofKind(review.state.entries, 'loop').some(({ start }) => start.loop === loop.id);
  return ranIt || review.updatedAt >= loop.updatedAt ? review.id : loop.id;
}

function open<Opening extends Typed, Event extends Typed, State>(
  shelves: Shelf<Opening, Event, State>[],
  id = '',
): EventLog<Opening, Event, State> | undefined {
  return shelves.find((shelf) => shelf.ids().includes(id))?.open(id);
}

/** Evidence from the first part of a damaged log could be contradicted by the rest. */
function isWhole(log: Pick<LoopLog, 'isReadable' | 'inert'> | undefined): boolean {
  return log?.isReadable === true && log.inert?.kind !== 'damaged' && log.inert?.kind !== 'newer';
}
