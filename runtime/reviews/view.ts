import type { Facts } from '../../machines/review/authorship.ts';
import { chainOf, type Link, type LinkName } from '../../machines/review/chain.ts';
import type { Builder } from '../../machines/review/events.ts';
import { authorization, runningLoop, runningStep } from '../../machines/review/history.ts';
import { type Allowance, planRounds } from '../../machines/review/limits.ts';
import { type Review, stateOf } from '../../machines/review/machine.ts';
import { type Next, nextStep, openFindings, recordedFacts } from '../../machines/review/next.ts';
import type { Finding } from '../../machines/review/verdict.ts';
import { shellWord } from '../text.ts';
import { hashFile } from './inputs.ts';
import { planFiles, type ReviewLog } from './store.ts';
import { changedPaths, currentTree } from './tree.ts';

export const DEFAULT_PLAN = 'PLAN.md';

export type ReviewView = {
  status: string;
  /** The first link of the chain that an edit has voided. */
  stale: LinkName | undefined;
  plan: string;
  builder: Builder | undefined;
  rounds: Allowance;
  chain: Link[];
  findings: Finding[];
  /** The id of the run or the loop that is at work. */
  running: string | undefined;
  /** `command` is a whole command line. Undefined once the review has ended. */
  next: Omit<Next, 'grants'> | undefined;
};

/** Pure. Without `facts`, it takes the files to be as the log last saw them. */
export function viewReview(review: Review, facts: Facts = recordedFacts(review)): ReviewView {
  const next = nextStep(review, facts);
  const chain = chainOf(review, facts);
  return {
    status: stateOf(review),
    stale: chain.find(({ status }) => status === 'stale')?.name,
    plan: review.opening.planFile,
    builder: authorization(review)?.builder,
    rounds: planRounds(review),
    chain,
    findings: openFindings(review),
    running: runningStep(review)?.start.run ?? runningLoop(review)?.start.loop,
    next: next && { command: commandLine(review, next.command), why: next.why, isUsers: next.isUsers },
  };
}

/** Looks at the files. A review that has ended keeps the facts that it ended on. */
export async function readFacts(log: ReviewLog, alsoExcluded: string[] = []): Promise<Facts> {
  if (log.readOnly || log.definition.isFinished(log.state)) return recordedFacts(log.state);
  const { plan, graph } = planFiles(log.state);
  return {
    plan: hashFile(plan),
    graph: hashFile(graph),
    tree: authorization(log.state) ? await currentTree(log, alsoExcluded) : '',
    changed: (before: string, after: string): string[] => changedPaths(log, before, after, alsoExcluded),
  };
}

export function commandLine({ opening: { planFile } }: Review, command: string): string {
  return `lmas review ${command}${planFile === DEFAULT_PLAN ? '' : ` --plan ${shellWord(planFile)}`}`;
}
