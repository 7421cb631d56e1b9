import { chainOf } from '../../machines/review/chain.ts';
import { ofKind } from '../../machines/review/history.ts';
import { stateOf } from '../../machines/review/machine.ts';
import { recordedFacts } from '../../machines/review/next.ts';
import type { ReadOnlyReason } from '../../runtime/log/records.ts';
import type { LoopLog } from '../../runtime/loops/store.ts';
import { code, plain } from '../../runtime/markdown.ts';
import type { ReviewLog } from '../../runtime/reviews/store.ts';
import { clip, firstLine, paragraphs } from '../../runtime/text.ts';
import { loopGaps, loopOutcome, loopSections, loopSpending } from './report-loop.ts';
import { gapsSection, modelsSection, totals } from './report-parts.ts';
import { chainSection, proofSection, reviewGaps, reviewSpending, roundsSection } from './report-review.ts';

const LONGEST_TITLE = 100;

export function loopReport(log: LoopLog): string {
  const { opening, endedAt = log.updatedAt } = log.state;
  const spending = loopSpending(log.state);
  const goal = opening.graph.goal.description.trim();
  const title = clip(firstLine(goal), LONGEST_TITLE);
  return paragraphs(
    `# ${plain(title) || `Loop of ${code(opening.file.path)}`}`,
    title !== goal && plain(goal),
    `${loopOutcome(log)} ${totals(spending, endedAt - opening.at)}`,
    gapsSection([
      ...loopGaps(log),
      log.state.final === 'done'
        ? 'Whatever was edited after the final check of the gates, if anything, is unchecked.'
        : 'Each gate was checked when its node finished. A later node or edit may have broken what it checks.',
      ...provenance(log),
    ]),
    loopSections(log),
    modelsSection(spending),
  );
}

/** `openLoop` gives undefined for a loop whose log is gone. Only the last loop is shown, but all are counted. */
export function reviewReport(
  log: ReviewLog,
  openLoop: (id: string) => LoopLog | undefined,
  isLoopChanged = false,
): string {
  const review = log.state;
  const chain = chainOf(review, { ...recordedFacts(review), isLoopChanged });
  const ids = [...new Set(ofKind(review.entries, 'loop').map(({ start }) => start.loop))];
  const loops = ids.map(openLoop);
  const loop = loops.at(-1);
  const spending = [...reviewSpending(review), ...loops.flatMap((each) => (each ? loopSpending(each.state) : []))];
  const lost = ids.filter((_, index) => !loops[index]);
  return paragraphs(
    `# Review of ${code(review.opening.planFile)}`,
    `**State: ${stateOf(review)}.** ${totals(spending, log.updatedAt - review.opening.at)}`,
    chainSection(chain),
    gapsSection([
      ...reviewGaps(review, chain),
      ...(loop ? loopGaps(loop) : []),
      ...lost.map((id) => `The log of ${code(id)} is gone or unreadable, so its attempts and cost are left out.`),
      `This report is made from the log of ${code(log.id)} alone. It does not know of later edits, or of what the session that drove the review spent.`,
      ...provenance(log),
    ]),
    roundsSection(review, 'plan'),
    loop && loopSections(loop),
    proofSection(review),
    roundsSection(review, 'inspection'),
    modelsSection(spending),
  );
}

function provenance({ id, readOnly }: { id: string; readOnly: ReadOnlyReason | undefined }): string[] {
  return readOnly
    ? [`The log of ${code(id)} was archived, moved or copied, so lmas cannot confirm that it wrote it.`]
    : [];
}
