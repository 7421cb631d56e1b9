import { relative } from 'node:path';
import type { Concern } from '../../machines/node/concerns/concern.ts';
import type { Facts } from '../../machines/review/authorship.ts';
import { chainOf, type Link, type LinkName } from '../../machines/review/chain.ts';
import type { Builder } from '../../machines/review/events.ts';
import { authorization, lastLoop, latestConcerns, runningLoop, runningStep } from '../../machines/review/history.ts';
import { type Allowance, planRounds } from '../../machines/review/limits.ts';
import { type Review, stateOf } from '../../machines/review/machine.ts';
import { type Next, nextStep, openFindings, recordedFacts } from '../../machines/review/next.ts';
import type { Finding } from '../../machines/review/verdict.ts';
import { shellWord } from '../text.ts';
import { filesOf, type OpenReview, planFiles } from './store.ts';
import { currentTree, workspaceOf } from './tree.ts';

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
  concerns: Concern[];
  /** The id of the run or the loop that is at work. */
  running: string | undefined;
  /** `command` is a whole command line. Undefined once the review has ended. */
  next: Omit<Next, 'grants'> | undefined;
};

/** Pure. Without `facts`, it takes the files to be as the log last saw them. `planName` is as for `commandLine`. */
export function viewReview(review: Review, facts: Facts = recordedFacts(review), planName?: string): ReviewView {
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
    concerns: latestConcerns(review),
    running: runningStep(review)?.start.run ?? runningLoop(review)?.start.loop,
    next: next && { command: commandLine(review, next.command, planName), why: next.why, isUsers: next.isUsers },
  };
}

/** Looks at the files. A review that has ended keeps the facts that it ended on. */
export async function readFacts(review: OpenReview, alsoExcluded: string[] = []): Promise<Facts> {
  const { log, ports } = review;
  if (log.readOnly || log.isFinished) return recordedFacts(log.state);
  const { plan, graph } = filesOf(review);
  const workspace = workspaceOf(review, alsoExcluded);
  return {
    plan: ports.files.hash(plan),
    graph: ports.files.hash(graph),
    tree: authorization(log.state) ? await currentTree(review, workspace) : '',
    isLoopChanged: lastLoop(log.state) && (await import('./loop.ts')).changedLoop(log) !== undefined,
    changed: (before: string, after: string): string[] => workspace.changedPaths(before, after),
  };
}

/** A command of this review. It has `--plan` unless the plan is the default one and no `planName` is given. */
export function commandLine(review: Review, command: string, planName?: string): string {
  const { planFile } = review.opening;
  const name = planName ?? (planFile === DEFAULT_PLAN ? undefined : planFile);
  return `lmas review ${withFeedbackFile(review, command)}${name ? ` --plan ${shellWord(name)}` : ''}`;
}

export function withFeedbackFile({ opening: { root, planFile } }: Review, text: string): string {
  const file = relative(root, planFiles(root, planFile).feedback);
  return text.replace('--feedback FILE', () => `--feedback ${shellWord(file)}`);
}
