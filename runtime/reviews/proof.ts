import type { Check, Concern } from '../../machines/node/concerns/concern.ts';
import { listPaths } from '../../machines/review/chain.ts';
import type { EventOf, ProofResult } from '../../machines/review/events.ts';
import {
  authorization,
  hasPassed,
  lastCompleted,
  ofKind,
  type ReviewHistory,
  type StepOf,
  sinceAuthorization,
} from '../../machines/review/history.ts';
import { ineffectiveSetup, proofCommands } from '../../machines/review/proof-block.ts';
import { LmasError } from '../errors.ts';
import { crashPoint } from '../log/crash-point.ts';
import { oneLine } from '../text.ts';
import { formatDuration } from '../time.ts';
import { examineBuild } from './concerns.ts';
import type { Document } from './ports.ts';
import { type Failure, timedOut } from './settle.ts';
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
export async function prove(review: OpenReview, step: StepOf<'proof'>): Promise<EventOf<'proof.ended'> | Failure> {
  const { run, commands, tree: before } = step.start;
  const results: ProofResult[] = [];
  for await (const result of runCommands(review, step, artifacts(review.log, step))) results.push(result);
  if (results.length < commands.length) return timedOut(step);
  const workspace = workspaceOf(review);
  const look = async (): Promise<{ tree: string; changedFiles: string[] }> => {
    const tree = await currentTree(review, workspace);
    return { tree, changedFiles: workspace.changedPaths(before, tree) };
  };
  const ended: EventOf<'proof.ended'> = { type: 'proof.ended', run, results, ...(await look()), concerns: [] };
  if (ended.changedFiles.length > 0 || !hasPassed(ended)) return ended;
  const { concerns, checks } = await examineBuild(review, step.start);
  if (checks.length === 0) return { ...ended, concerns };

  const concern = await runWithOldChecks(review, step, checks);
  const saved = await workspace.unswap(run);
  const { tree, changedFiles } = await look();
  changedFiles.push(...editedChecks(review.log.state, step, checks, saved));
  const found = concern ? [concern, ...concerns] : concerns;
  return { ...ended, tree, changedFiles, saved, concerns: changedFiles.length === 0 ? found : [] };
}

/** Ends early, with no result for the command that was running, once the step's time limit has passed. */
async function* runCommands(
  { log, ports, project }: OpenReview,
  { start }: StepOf<'proof'>,
  output: { stdout: string; stderr: string },
): AsyncGenerator<ProofResult> {
  const { clock } = log.world;
  const deadline = clock.now() + start.timeoutMs;
  for (const command of start.commands) {
    const startedAt = clock.now();
    const exitCode = await ports.runCommand(command, project.root, output, deadline - startedAt);
    if (exitCode === undefined) return;
    yield { command, exitCode, ms: clock.now() - startedAt };
  }
}

/** Leaves the old checks in the tree. If this process dies, the next one puts the build's own back, in `tidyUp`. */
async function runWithOldChecks(
  review: OpenReview,
  step: StepOf<'proof'>,
  checks: Check[],
): Promise<Concern | undefined> {
  const { run, commands, timeoutMs } = step.start;
  const { recheck } = artifacts(review.log, step);
  const paths = listPaths(checks.map(({ path }) => path));
  const notice = oneLine(`The proof runs again with the old checks. Until it ends, leave these alone: ${paths}`);
  review.log.world.store.write(recheck, `${notice}\n`);
  await workspaceOf(review).swap(run, checks);
  crashPoint('after:swap-checks');
  let passed = 0;
  let how = `times out after ${formatDuration(timeoutMs)}`;
  for await (const { exitCode } of runCommands(review, step, { stdout: recheck, stderr: recheck })) {
    if (exitCode !== 0) {
      how = 'fails';
      break;
    }
    passed += 1;
  }
  if (passed === commands.length) return undefined;
  const detail = `The proof passes only with the build's own changes to ${paths}. Without them, \`${commands[passed]}\` ${how}.`;
  return { kind: 'changed-checks', detail };
}

/** An old check that was also edited in the last proof of this code is one that the proof itself rewrites. */
function editedChecks(
  { entries }: ReviewHistory,
  { start }: StepOf<'proof'>,
  checks: Check[],
  saved: string[],
): string[] {
  const last = lastCompleted(ofKind(entries, 'proof'));
  const savedBefore = (last?.start.tree === start.tree && last.result?.saved) || [];
  const isIn = (copies: string[], path: string): boolean => copies.some((copy) => copy.endsWith(`/${path}`));
  return checks.map(({ path }) => path).filter((path) => isIn(saved, path) && !isIn(savedBefore, path));
}
