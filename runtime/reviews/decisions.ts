import { approval } from '../../machines/review/chain.ts';
import type { Builder } from '../../machines/review/events.ts';
import type { LoopRun } from '../../machines/review/ledger.ts';
import { nextStep } from '../../machines/review/next.ts';
import { whyNotAuthorize, whyNotDelegate, whyNotNow, whyNotReach } from '../../machines/review/rules.ts';
import { readText } from '../files.ts';
import { snapshotAsCommitted } from '../git/committed.ts';
import { headCommit } from '../git/repository.ts';
import { newLogId } from '../log/ids.ts';
import type { Desk } from './desk.ts';
import { freeze, readPlan } from './inputs.ts';
import { chooseProof, plannedProof } from './proof.ts';
import { planFiles, workTree } from './shelf.ts';
import { gitStatus } from './steps.ts';

// The user's decisions. None starts any work.

export async function authorizeBuild(
  desk: Desk,
  { builder, unreviewedSpec = false, proof }: { builder: Builder; unreviewedSpec?: boolean; proof?: string },
): Promise<void> {
  if (unreviewedSpec) desk.startAnewIfEnded();
  const plan = readPlan(planFiles(desk.review).plan);
  const facts = { ...(await desk.facts()), plan: plan.hash };
  const { review } = desk;
  desk.allow(facts, whyNotNow(review) ?? whyNotAuthorize(review, facts, { builder, unreviewed: unreviewedSpec }));
  plannedProof(plan, proof);
  const log = desk.open();
  freeze(log, 'plan', plan);
  // The diff is taken from the last commit, so that code written ahead of this decision is inspected too.
  const [tree, head] = await Promise.all([snapshotAsCommitted(workTree(log)), headCommit(desk.project.root)]);
  const unreviewed = approval(review, plan.hash).status !== 'holds';
  desk.record({ type: 'build.authorized', builder, plan: plan.hash, unreviewed, proof, tree, head });
}

export async function acceptDiff(desk: Desk, { uninspected = false }: { uninspected?: boolean }): Promise<void> {
  const facts = await desk.facts();
  desk.allow(facts, whyNotNow(desk.review) ?? whyNotReach(desk.review, facts, uninspected ? 'inspection' : undefined));
  desk.record({ type: 'diff.accepted', tree: facts.tree, inspected: whyNotReach(desk.review, facts) === undefined });
}

/** Lifts a block, or grants one more round of the kind that has run out. */
export async function reopenReview(desk: Desk): Promise<void> {
  const facts = await desk.facts();
  const grants = nextStep(desk.review, facts)?.grants;
  if (!grants) return desk.refuse(facts, { what: 'The review is neither blocked nor out of rounds.' });
  desk.record({ type: 'review.reopened', grants });
}

/** The go-ahead for the graph with that hash, and so for its gate commands. */
export async function startLoopOn(desk: Desk, graph: string, proof: string | undefined): Promise<void> {
  const [facts, git, { review }] = [await desk.facts(), await gitStatus(desk), desk];
  desk.allow(facts, whyNotNow(review) ?? whyNotReach(review, facts, 'graph') ?? whyNotDelegate(review, facts, git));
  const files = planFiles(review);
  // Better refused now than after hours of work.
  chooseProof(review, readPlan(files.plan), proof);
  freeze(desk.open(), 'graph', { text: readText(files.graph) ?? '', hash: graph });
  desk.record({ type: 'loop.started', loop: newLogId('loop'), graph, tree: facts.tree, head: git.head });
}

/** Takes up a loop that had ended, and that the user has since put back to work. */
export function continueLoop(desk: Desk, { start, result }: LoopRun): void {
  desk.record({ ...start, tree: result?.tree ?? start.tree });
}
