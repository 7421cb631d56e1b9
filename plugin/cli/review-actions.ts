import { isOpen } from '../../machines/loop/state.ts';
import { approval } from '../../machines/review/chain.ts';
import type { Builder } from '../../machines/review/events.ts';
import { authorization, lastLoop, runningLoop, type Step } from '../../machines/review/history.ts';
import { LmasError } from '../../runtime/errors.ts';
import { isRepository } from '../../runtime/git/repository.ts';
import { ReviewCommand } from '../../runtime/reviews/command.ts';
import { acceptDiff, authorizeBuild, reopenReview } from '../../runtime/reviews/decisions.ts';
import { readPlan } from '../../runtime/reviews/inputs.ts';
import { closeReview } from '../../runtime/reviews/settle.ts';
import { startBuild, startPlanRound, startProof } from '../../runtime/reviews/steps.ts';
import { findProject } from '../../runtime/system/project.ts';
import { realReviewPorts } from '../commands/review-ports.ts';
import { requireUser } from '../commands/user-only.ts';
import { refuseSandbox } from '../hosts/all.ts';
import { report } from './output.ts';
import type { Options, RoundOptions } from './review-options.ts';
import { withAgents } from './with-agents.ts';

// One function for each subcommand of `lmas review`. What prints is loaded late, while the step's run is under way.

export async function plan(options: RoundOptions): Promise<void> {
  refuseSandbox(process.env);
  const command = await openReviewCommand(options);
  const isAsked = process.stdin.isTTY && !options.json;
  const feedback = isAsked
    ? await (await import('./review-answers.ts')).askForAnswers(command, options.feedback)
    : options.feedback;
  const step = await withAgents(command, (agents) => startPlanRound(command, agents, { ...options, feedback }));
  await finish(command, step, options);
}

export async function check(options: Options): Promise<void> {
  const { review, ports, files } = await openReviewCommand(options);
  const { hash } = readPlan(ports, files.plan);
  const { status, detail } = approval(review, hash);
  const approved = status === 'holds';
  const text = approved ? `The plan is approved as it is (${hash}).` : `The plan is not approved: ${detail}.`;
  report(options, { approved, reason: detail, plan_sha256: hash }, () => text);
  process.exitCode = approved ? 0 : 1;
}

export async function authorize(options: Options & { builder: Builder }): Promise<void> {
  const command = await openForUser(options);
  await authorizeBuild(command, options);
  await reportStatus(command, options);
}

export async function build(options: RoundOptions): Promise<void> {
  refuseSandbox(process.env);
  const command = await openReviewCommand(options);
  const isBuiltByLoop = authorization(command.review)?.builder === 'loop';
  if (isBuiltByLoop && (await (await import('./review-loop.ts')).buildByLoop(command, options))) return;
  await finish(command, await withAgents(command, (agents) => startBuild(command, agents, options)), options);
}

export async function proof(options: RoundOptions): Promise<void> {
  refuseSandbox(process.env);
  const command = await openReviewCommand(options);
  await finish(command, await startProof(command, options), options);
}

export async function inspect(options: RoundOptions & { resume?: unknown }): Promise<void> {
  if (options.resume !== undefined) {
    throw new LmasError('An inspection never resumes a session: no agent grades its own work.', 'Leave --resume out.');
  }
  refuseSandbox(process.env);
  const command = await openReviewCommand(options);
  const { inspectByAll, reportStep } = await import('./review-step.ts');
  await reportStep(command, await inspectByAll(command, options), options);
}

export async function accept(options: Options & { uninspected?: boolean }): Promise<void> {
  const command = await openForUser(options);
  await acceptDiff(command, options);
  await reportStatus(command, options);
}

export async function reopen(options: Options): Promise<void> {
  const command = await openForUser(options);
  await reopenReview(command);
  await reportStatus(command, options);
}

export async function close(options: Options): Promise<void> {
  const command = await openForUser(options);
  const id = runningLoop(command.review)?.start.loop;
  const loop = id && (await import('../../runtime/reviews/loop.ts')).findLoop(command.open().log, id);
  if (loop) loop.assertOurs();
  if (loop && isOpen(loop.state))
    throw new LmasError("The review's loop has not ended.", 'End it first with `lmas loop cancel`.');
  if (!command.log || !(await closeReview(command.open()))) {
    throw new LmasError(
      `No review of ${command.review.opening.planFile} is open.`,
      'Name another plan with --plan FILE.',
    );
  }
  await reportStatus(command, options);
}

export async function status(options: Options): Promise<void> {
  await reportStatus(await openReviewCommand(options), options);
}

function openForUser(options: Options): Promise<ReviewCommand> {
  requireUser(findProject(process.cwd()));
  return openReviewCommand(options);
}

async function openReviewCommand({ plan }: Options): Promise<ReviewCommand> {
  const cwd = process.cwd();
  const project = findProject(cwd);
  if (!isRepository(project.root)) {
    throw new LmasError(`${cwd} is not in a git repository.`, 'Run `git init` there, or go to the repository.');
  }
  const command = await new ReviewCommand(project, realReviewPorts(), { cwd, plan }).settle();
  if (lastLoop(command.review)) await (await import('../../runtime/reviews/follow-loop.ts')).followLoop(command.open());
  return command;
}

async function finish(command: ReviewCommand, step: Step, options: Options): Promise<void> {
  const { reportStep, watchStep } = await import('./review-step.ts');
  await watchStep(command.open(), step);
  await reportStep(command, step, options);
}

async function reportStatus(command: ReviewCommand, options: Options): Promise<void> {
  const [view, { renderStatus }] = await Promise.all([command.view(), import('../render/review.ts')]);
  if (command.log) return report(options, { id: command.log.id, ...view }, () => renderStatus(view));
  const start = command.ports.files.hash(command.files.plan) ? 'Start one' : 'Write the plan, then start one';
  report(options, { ...view, status: 'none' }, () => `${view.plan} has no review. ${start}: ${view.next?.command}`);
}
