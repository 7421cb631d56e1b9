import { approval } from '../../machines/review/chain.ts';
import type { Builder } from '../../machines/review/events.ts';
import { nextStep } from '../../machines/review/next.ts';
import { whyNotAuthorize, whyNotDelegate, whyNotNow, whyNotReach } from '../../machines/review/rules.ts';
import type { ReviewCommand } from './command.ts';
import { checkpointRest } from './concerns.ts';
import { freeze, readPlan } from './inputs.ts';
import { chooseProof, plannedProof } from './proof.ts';
import { workspaceOf } from './tree.ts';

// The user's decisions. None starts any work.

export async function authorizeBuild(
  command: ReviewCommand,
  { builder, unreviewedSpec = false, proof }: { builder: Builder; unreviewedSpec?: boolean; proof?: string },
): Promise<void> {
  if (unreviewedSpec) command.startAnewIfEnded();
  const plan = readPlan(command.ports, command.files.plan);
  const facts = { ...(await command.facts()), plan: plan.hash };
  const { review } = command;
  command.throwIfRefused(
    facts,
    whyNotNow(review) ?? whyNotAuthorize(review, facts, { builder, unreviewed: unreviewedSpec }),
  );
  plannedProof(plan, proof);
  const open = command.open();
  freeze(open.log, 'plan', plan);
  // The diff is taken from the last commit, so that code written ahead of this decision is inspected too.
  const tree = await workspaceOf(open).snapshotAsCommitted();
  const [{ head }, rest] = await Promise.all([command.gitStatus(), checkpointRest(open)]);
  const unreviewed = approval(review, plan.hash).status !== 'holds';
  command.record({ type: 'build.authorized', builder, plan: plan.hash, unreviewed, proof, tree, head, rest });
}

export async function acceptDiff(
  command: ReviewCommand,
  { uninspected = false }: { uninspected?: boolean },
): Promise<void> {
  const facts = await command.facts();
  command.throwIfRefused(
    facts,
    whyNotNow(command.review) ?? whyNotReach(command.review, facts, uninspected ? 'inspection' : undefined),
  );
  command.record({
    type: 'diff.accepted',
    tree: facts.tree,
    inspected: whyNotReach(command.review, facts) === undefined,
  });
}

/** Lifts a block, or grants one more round of the kind that has run out. */
export async function reopenReview(command: ReviewCommand): Promise<void> {
  const facts = await command.facts();
  const grants = nextStep(command.review, facts)?.grants;
  if (!grants) return command.refuse(facts, { what: 'The review is neither blocked nor out of rounds.' });
  command.record({ type: 'review.reopened', grants });
}

/** The go-ahead for the graph with that hash, and so for its gate commands. */
export async function startLoopOn(command: ReviewCommand, graph: string, proof: string | undefined): Promise<void> {
  const [facts, git, { review }] = [await command.facts(), await command.gitStatus(), command];
  command.throwIfRefused(
    facts,
    whyNotNow(review) ?? whyNotReach(review, facts, 'graph') ?? whyNotDelegate(review, facts, git),
  );
  const { files, ports } = command;
  // Throws if there is no proof, which would otherwise show only after hours of work.
  chooseProof(review, readPlan(ports, files.plan), proof);
  freeze(command.open().log, 'graph', { ...ports.files.read(files.graph, 'Run the command again.'), hash: graph });
  command.record({
    type: 'loop.started',
    loop: command.project.world.clock.newLogId('loop'),
    graph,
    tree: facts.tree,
    head: git.head,
    rest: await checkpointRest(command.open()),
  });
}
