import type { Concern } from '../../machines/node/concerns/concern.ts';
import { listPaths } from '../../machines/review/chain.ts';
import type { EventOf, ProofResult } from '../../machines/review/events.ts';
import { authorization, type ReviewHistory, type StepOf, sinceAuthorization } from '../../machines/review/history.ts';
import { ineffectiveSetup, proofCommands } from '../../machines/review/proof-block.ts';
import { LmasError } from '../errors.ts';
import { crashPoint } from '../log/crash-point.ts';
import { examineBuild } from './concerns.ts';
import type { Document } from './ports.ts';
import { artifacts, type OpenReview } from './store.ts';
import { currentTree, workspaceOf } from './tree.ts';

/** The plan's own proof, else the one that the user authorized, else the one given now or last time. */
export function chooseProof(history: ReviewHistory, plan: Document, given: string | undefined): string[] {
  const planned = plannedProof(plan, given);
  if (planned.length > 0) return planned;
  const authorized = authorization(history)?.proof;
  if (authorized && given && given !== authorized) {
    throw new LmasError(`The user authorized \`${authorized}\` as the proof.`, 'Leave --proof out.');
  }
  const command = authorized ?? given;
  const earlier = sinceAuthorization(history).findLast((entry) => entry.kind === 'proof' || entry.kind === 'build');
  const commands = command ? [command] : earlier?.start.commands;
  if (commands) return commands;
  throw new LmasError(
    'The plan has no fenced `proof` block with a command in it.',
    'Name the command with --proof CMD.',
  );
}

/** Refuses a block that would not do what it seems to, and a given command in place of what the approval covers. */
export function plannedProof(plan: Document, given?: string): string[] {
  const commands = proofCommands(plan.text);
  const setup = ineffectiveSetup(commands);
  if (setup) {
    throw new LmasError(
      `In the plan's proof block, \`${setup}\` would not reach the next line: each line has a shell of its own.`,
      'Join it with && to every command that needs it.',
    );
  }
  if (commands.length === 0 || given === undefined) return commands;
  throw new LmasError('The plan has its own `proof` block, which --proof cannot replace.', 'Leave --proof out.');
}

/** Runs every command, each in a shell of its own at the top of the repository, and looks for concerns if all pass. */
export async function prove(review: OpenReview, step: StepOf<'proof'>): Promise<EventOf<'proof.ended'>> {
  const { clock } = review.log.world;
  const { run, commands } = step.start;
  const results: ProofResult[] = [];
  for (const command of commands) {
    const startedAt = clock.now();
    const exitCode = await review.ports.runCommand(command, review.project.root, artifacts(review.log, step));
    results.push({ command, exitCode, ms: clock.now() - startedAt });
  }
  const workspace = workspaceOf(review);
  const tree = await currentTree(review, workspace);
  const changedFiles = workspace.changedPaths(step.start.tree, tree);
  const counts = changedFiles.length === 0 && results.every(({ exitCode }) => exitCode === 0);
  return {
    type: 'proof.ended',
    run,
    tree,
    results,
    changedFiles,
    concerns: counts ? await findConcerns(review, step) : [],
  };
}

/** If the build changed any checks, the proof runs again with those as they were. */
async function findConcerns(review: OpenReview, step: StepOf<'proof'>): Promise<Concern[]> {
  const { concerns, checks } = await examineBuild(review, step.start);
  if (checks.length === 0) return concerns;
  const { recheck } = artifacts(review.log, step);
  // `tidyUp` puts the build's own checks back: in this process, or in the next one if this one dies.
  await workspaceOf(review).swap(step.start.run, checks);
  crashPoint('after:swap-checks');
  for (const command of step.start.commands) {
    if ((await review.ports.runCommand(command, review.project.root, { stdout: recheck, stderr: recheck })) === 0)
      continue;
    const paths = listPaths(checks.map(({ path }) => path));
    const detail = `The proof passes only with the build's own changes to ${paths}. Without them, \`${command}\` fails.`;
    return [{ kind: 'changed-checks', detail }, ...concerns];
  }
  return concerns;
}
