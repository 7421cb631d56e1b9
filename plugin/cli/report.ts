import type { Command } from 'commander';
import { loopDefinition } from '../../machines/loop/log.ts';
import { ofKind, runningLoop } from '../../machines/review/history.ts';
import { LmasError } from '../../runtime/errors.ts';
import { EventLog } from '../../runtime/log/event-log.ts';
import { type LoopLog, latestLoop } from '../../runtime/loops/store.ts';
import { plain } from '../../runtime/markdown.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { changedLoop, findLoop } from '../../runtime/reviews/loop.ts';
import { loopCopyDir, type ReviewLog, reviewStore } from '../../runtime/reviews/store.ts';
import { findProjectAround } from '../../runtime/system/project.ts';
import { realWorld } from '../../runtime/system/world.ts';
import { projectRedactor } from '../commands/review-secrets.ts';
import { findWork, isOfKind } from '../commands/work.ts';
import { loopReport, reviewReport } from '../render/report.ts';
import { report } from './output.ts';

export function register(program: Command): void {
  program
    .command('report')
    .description('write the evidence of a review or a loop as Markdown, for a pull request')
    .argument('[loop|review]', 'its id, or a unique start or end of it (default: the latest)')
    .option('--json', 'print the id and the Markdown as JSON')
    .addHelpText('after', '\nExample:\n  lmas report | gh pr create --title "Export orders" --body-file -')
    .action((typed: string | undefined, options: { json?: boolean }) => {
      const project = findProjectAround('.');
      const written = writeReport(project, typed);
      // A model may have repeated a key.
      const markdown = projectRedactor(project.root, plain)(written.markdown);
      report(options, { id: written.id, markdown }, () => markdown);
    });
}

function writeReport(project: Project, typed: string | undefined): { id: string; markdown: string } {
  const { log } = findWork(project, typed ?? latestId(project));
  const { id } = log;
  if (!isWhole(log)) {
    const why = log.readOnly?.reason ?? 'its log is empty';
    throw new LmasError(`No report can be made of ${id}: ${why}.`, `Read it with \`lmas log ${id}\`.`);
  }
  if (isOfKind(log, 'loop')) return { id, markdown: loopReport(log) };
  if (isOfKind(log, 'review')) {
    return { id, markdown: reviewReport(log, (loop) => loopOf(log, loop), changedLoop(log) !== undefined) };
  }
  throw new LmasError(`${id} is a run, and only reviews and loops have reports.`, `See \`lmas status ${id}\`.`);
}

/** The review's copy stands in for a loop whose own log is gone or damaged. */
function loopOf(review: ReviewLog, id: string): LoopLog | undefined {
  const isRunning = runningLoop(review.state)?.start.loop === id;
  const copy = isRunning ? undefined : new EventLog(realWorld, loopDefinition, loopCopyDir(review, id));
  return [findLoop(review, id), copy].find(isWhole);
}

/** The review, or the last loop, that moved last. A loop that a review ran is reported with it. */
function latestId(project: Project): string {
  const store = reviewStore(project);
  const reviews = store.ids().map((id) => store.open(id));
  const latest = [latestLoop(project) ?? [], ...reviews]
    .flat()
    .sort((a, b) => a.updatedAt - b.updatedAt)
    .at(-1);
  if (!latest)
    throw new LmasError(
      `There is no review or loop in ${project.root}.`,
      'Start one by `lmas loop run` or `lmas review plan`.',
    );
  const ranIt = (review: ReviewLog): boolean =>
    review.isReadable && ofKind(review.state.entries, 'loop').some(({ start }) => start.loop === latest.id);
  return (reviews.find(ranIt) ?? latest).id;
}

/** Evidence from the first part of a damaged log could be contradicted by the rest. */
function isWhole(log: Pick<LoopLog, 'isReadable' | 'readOnly'> | undefined): boolean {
  return log?.isReadable === true && log.readOnly?.kind !== 'damaged' && log.readOnly?.kind !== 'newer';
}
