import { approval } from '../../machines/review/chain.ts';
import type { Builder } from '../../machines/review/events.ts';
import { authorization, runningLoop, type Step } from '../../machines/review/ledger.ts';
import { LmasError } from '../../runtime/errors.ts';
import { acceptDiff, authorizeBuild, reopenReview } from '../../runtime/reviews/decisions.ts';
import { Desk } from '../../runtime/reviews/desk.ts';
import { hashFile, readPlan } from '../../runtime/reviews/inputs.ts';
import { closeReview } from '../../runtime/reviews/settle.ts';
import { planFiles } from '../../runtime/reviews/shelf.ts';
import { type StepOptions, startBuild, startPlanRound, startProof } from '../../runtime/reviews/steps.ts';
import { refuseSandbox } from '../adapters.ts';
import { AGENTS } from '../review-agents.ts';
import { report } from './output.ts';

// One function for each subcommand of `lmas review`. What prints is loaded late, while the step's run is under way.

export type Options = { plan?: string; json?: boolean };
export type RoundOptions = Options & StepOptions;

export async function plan(options: RoundOptions): Promise<void> {
  refuseSandbox(process.env);
  const desk = await openDesk(options);
  await finish(desk, await startPlanRound(desk, AGENTS, options), options);
}

export async function check(options: Options): Promise<void> {
  const { review } = await openDesk(options);
  const { hash } = readPlan(planFiles(review).plan);
  const { status, detail } = approval(review, hash);
  const approved = status === 'holds';
  const text = approved ? `The plan is approved as it is (${hash}).` : `The plan is not approved: ${detail}.`;
  report(options, { approved, reason: detail, plan_sha256: hash }, () => text);
  process.exitCode = approved ? 0 : 1;
}

export async function authorize(options: Options & { builder: Builder }): Promise<void> {
  const desk = await openDesk(options);
  await authorizeBuild(desk, options);
  await reportStatus(desk, options);
}

export async function build(options: RoundOptions): Promise<void> {
  refuseSandbox(process.env);
  const desk = await openDesk(options);
  const isLoops = authorization(desk.review)?.builder === 'loop';
  if (isLoops && (await (await import('./review-loop.ts')).buildByLoop(desk, options))) return;
  await finish(desk, await startBuild(desk, AGENTS, options), options);
}

export async function proof(options: RoundOptions): Promise<void> {
  refuseSandbox(process.env);
  const desk = await openDesk(options);
  await finish(desk, await startProof(desk, options), options);
}

export async function inspect(options: RoundOptions & { resume?: unknown }): Promise<void> {
  if (options.resume !== undefined) {
    throw new LmasError('An inspection never resumes a session: no agent grades its own work.', 'Leave --resume out.');
  }
  refuseSandbox(process.env);
  const desk = await openDesk(options);
  const { inspectByAll, reportStep } = await import('./review-step.ts');
  await reportStep(desk, await inspectByAll(desk, options), options);
}

export async function accept(options: Options & { uninspected?: boolean }): Promise<void> {
  const desk = await openDesk(options);
  await acceptDiff(desk, options);
  await reportStatus(desk, options);
}

export async function reopen(options: Options): Promise<void> {
  const desk = await openDesk(options);
  await reopenReview(desk);
  await reportStatus(desk, options);
}

export async function close(options: Options): Promise<void> {
  const desk = await openDesk(options);
  const loop = runningLoop(desk.review)?.start.loop;
  if (loop && (await import('../review-loop.ts')).findLoop(desk.open(), loop)) {
    throw new LmasError("The review's loop has not ended.", 'End it first with `lmas loop cancel`.');
  }
  if (!desk.log || !(await closeReview(desk.log))) {
    throw new LmasError(`No review of ${desk.review.opening.planFile} is open.`, 'Name another plan with --plan FILE.');
  }
  await reportStatus(desk, options);
}

export async function status(options: Options): Promise<void> {
  await reportStatus(await openDesk(options), options);
}

async function openDesk(options: Options): Promise<Desk> {
  const desk = await new Desk(process.cwd(), options.plan).settle();
  if (runningLoop(desk.review)) await (await import('../review-loop.ts')).collectLoop(desk.open());
  return desk;
}

async function finish(desk: Desk, step: Step, options: Options): Promise<void> {
  const { reportStep, watchStep } = await import('./review-step.ts');
  await watchStep(desk.open(), step);
  await reportStep(desk, step, options);
}

async function reportStatus(desk: Desk, options: Options): Promise<void> {
  const [view, { renderStatus }] = await Promise.all([desk.view(), import('../render/review.ts')]);
  if (desk.log) return report(options, { id: desk.log.id, ...view }, () => renderStatus(view));
  const start = hashFile(planFiles(desk.review).plan) ? 'Start one' : 'Write the plan, then start one';
  report(options, { ...view, status: 'none' }, () => `${view.plan} has no review. ${start}: ${view.next?.command}`);
}
