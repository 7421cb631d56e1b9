import { realpathSync } from 'node:fs';
import { relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Facts } from '../../machines/review/authorship.ts';
import { owedInspection } from '../../machines/review/chain.ts';
import type { Speaker } from '../../machines/review/events.ts';
import {
  authorization,
  lastCompleted,
  lastStep,
  ofKind,
  runningStep,
  type Step,
  type StepKind,
  type StepStart,
  sinceAuthorization,
} from '../../machines/review/ledger.ts';
import { hasGraph } from '../../machines/review/next.ts';
import {
  type GitStatus,
  whyNotBuild,
  whyNotDelegate,
  whyNotInspect,
  whyNotNow,
  whyNotPlan,
  whyNotReach,
} from '../../machines/review/rules.ts';
import type { Answers } from '../../machines/review/verdict.ts';
import { LmasError } from '../errors.ts';
import { headCommit, uncommittedPaths } from '../git/repository.ts';
import { excluder } from '../git/snapshot.ts';
import type { Document } from '../input.ts';
import { newLogId } from '../log/ids.ts';
import { selfCommand } from '../process/self.ts';
import { startRun } from '../runs/start.ts';
import type { ReviewAgents } from './agent.ts';
import type { Desk } from './desk.ts';
import { freeze, readAnswers, readPlan } from './inputs.ts';
import { chooseProof, plannedProof } from './proof.ts';
import { planFiles, workTree } from './shelf.ts';

// Each function here starts a step, or returns the same one that an earlier caller started and did not live to see.

export type StepOptions = Speaker & { timeout: number; feedback?: string; proof?: string; fresh?: boolean };

type Feedback = { answers?: Answers; feedbackFile?: string };

export async function startPlanRound(desk: Desk, agents: ReviewAgents, options: StepOptions): Promise<Step> {
  desk.startAnewIfEnded();
  const { plan, facts, feedback, unseen } = await prepare(desk, 'plan', options);
  if (unseen) return unseen;
  const last = lastCompleted(ofKind(desk.review.entries, 'plan'));
  const asked = { ...speaker(options, last), ...feedback, fresh: options.fresh ?? false };
  desk.allow(facts, whyNotPlan(desk.review, facts, asked));
  // Mending the proof block later would void the approval.
  plannedProof(plan);
  await agents.opencode.check(desk.project, unproven(asked, last));
  const resume = asked.fresh ? undefined : last?.result?.turn.session;
  return launch(desk, plan, { type: 'plan.submitted', ...newRun(plan, options), ...asked, resume });
}

export async function startGraph(desk: Desk, agents: ReviewAgents, options: StepOptions): Promise<Step> {
  const { plan, facts, unseen } = await prepare(desk, 'graph', options);
  if (unseen && (!unseen.result || hasGraph(desk.review, facts))) return unseen;
  desk.allow(facts, whyNotReach(desk.review, facts, 'graph'));
  desk.allow(facts, whyNotDelegate(desk.review, facts, await gitStatus(desk)));
  const asked = speaker(options, undefined);
  await agents.opencode.check(desk.project, asked);
  return launch(desk, plan, { type: 'graph.requested', ...newRun(plan, options), ...asked });
}

export async function startBuild(desk: Desk, agents: ReviewAgents, options: StepOptions): Promise<Step> {
  const { plan, facts, feedback, unseen } = await prepare(desk, 'build', options);
  if (unseen) return unseen;
  const builder = authorization(desk.review)?.builder;
  desk.allow(facts, whyNotReach(desk.review, facts, builder === 'opencode' ? 'build' : 'proof'));
  if (builder === 'claude') {
    throw new LmasError(
      'Claude is the builder, so there is nothing to delegate.',
      'Build, then run `lmas review proof`.',
    );
  }
  const last = lastCompleted(ofKind(sinceAuthorization(desk.review), 'build'));
  const asked = { ...speaker(options, last), ...feedback };
  const git = await gitStatus(desk, feedback.feedbackFile);
  desk.allow(facts, whyNotDelegate(desk.review, facts, git) ?? whyNotBuild(desk.review, facts, asked));
  const commands = chooseProof(desk.review, plan, options.proof);
  await agents.opencode.check(desk.project, unproven(asked, last));
  const start = { ...newRun(plan, options), ...asked, tree: facts.tree, head: git.head, commands };
  return launch(desk, plan, { type: 'build.started', ...start, resume: last?.result?.turn.session });
}

export async function startProof(desk: Desk, options: StepOptions): Promise<Step> {
  const { plan, facts, unseen } = await prepare(desk, 'proof', options);
  if (unseen) return unseen;
  desk.allow(facts, whyNotReach(desk.review, facts, 'proof'));
  const commands = chooseProof(desk.review, plan, options.proof);
  return launch(desk, plan, { type: 'proof.started', ...newRun(plan, options), tree: facts.tree, commands });
}

export async function startInspection(desk: Desk, agents: ReviewAgents, options: StepOptions): Promise<Step> {
  const { plan, facts, feedback, unseen } = await prepare(desk, 'inspection', options);
  if (unseen) return unseen;
  desk.allow(facts, whyNotReach(desk.review, facts, 'inspection'));
  const owed = owedInspection(desk.review, facts);
  if (!owed) return desk.refuse(facts, { what: 'This code has already passed inspection.' });
  desk.allow(facts, whyNotInspect(desk.review, facts, owed.inspector, feedback.answers));
  const { entries } = desk.review;
  const last =
    lastCompleted(ofKind(entries, 'inspection').filter(({ start }) => start.inspector === owed.inspector)) ??
    (owed.inspector === 'opencode' ? lastCompleted(ofKind(entries, 'plan')) : undefined);
  const asked = { ...speaker(options, last), ...feedback };
  await agents[owed.inspector].check(desk.project, unproven(asked, last));
  return launch(desk, plan, {
    type: 'inspection.started',
    ...newRun(plan, options),
    ...asked,
    ...owed,
    tree: facts.tree,
  });
}

export async function gitStatus(desk: Desk, feedbackFile?: string): Promise<GitStatus> {
  const { root, exclude = [] } = workTree(desk.open(), feedbackFile ? [feedbackFile] : []);
  const [head, uncommitted] = await Promise.all([headCommit(root), uncommittedPaths(root)]);
  const isExcluded = excluder(root, exclude);
  return { head, uncommitted: uncommitted.filter((path) => !isExcluded(path)) };
}

async function prepare(
  desk: Desk,
  kind: StepKind,
  options: StepOptions,
): Promise<{ plan: Document; facts: Facts; feedback: Feedback; unseen: Step | undefined }> {
  const plan = readPlan(planFiles(desk.review).plan);
  const feedback: Feedback = options.feedback
    ? {
        answers: readAnswers(options.feedback),
        feedbackFile: relative(desk.project.root, realpathSync(options.feedback)),
      }
    : {};
  const facts = { ...(await desk.facts(feedback.feedbackFile ? [feedback.feedbackFile] : [])), plan: plan.hash };
  const { model, variant, fresh, proof } = options;
  const unseen = unseenStep(desk, kind, facts, { model, variant, fresh, commands: proof && [proof], ...feedback });
  if (!unseen) desk.allow(facts, whyNotNow(desk.review));
  return { plan, facts, feedback, unseen };
}

function unseenStep({ review }: Desk, kind: StepKind, facts: Facts, asked: object): Step | undefined {
  const step = lastStep(review);
  if (step?.kind !== kind || step.isShown || review.snapshot.status === 'done') return undefined;
  const recorded: Record<string, unknown> = step.start;
  const isSame = Object.entries(asked).every(([key, value]) => !value || isDeepStrictEqual(value, recorded[key]));
  if (!isSame || runningStep(review)) return isSame ? step : undefined;
  const ending: { tree?: string | undefined; run: string } | undefined = step.result ?? step.failure;
  const tree = ending?.tree ?? ('tree' in step.start ? step.start.tree : undefined);
  const isCurrent = kind === 'plan' || sinceAuthorization(review).includes(step);
  const isEdited = step.start.plan !== facts.plan || (isCurrent && tree && facts.changed(tree, facts.tree).length > 0);
  return isCurrent && !isEdited ? step : undefined;
}

/** What was asked for, or else what the last round used: a model never changes unasked. */
function speaker({ model, variant }: Speaker, last: { start: Speaker } | undefined): Speaker {
  const isSameModel = model === undefined || model === last?.start.model;
  if (variant && !(model ?? last?.start.model)) throw new LmasError('A variant needs a model.', 'Add --model too.');
  return { model: model ?? last?.start.model, variant: variant ?? (isSameModel ? last?.start.variant : undefined) };
}

/** Listing a host's models takes seconds, so one that has already answered is not looked up again. */
function unproven({ model, variant }: Speaker, last: { start: Speaker } | undefined): Speaker {
  return model === last?.start.model && variant === last?.start.variant ? {} : { model, variant };
}

function newRun(plan: Document, { timeout }: StepOptions): { run: string; plan: string; timeoutMs: number } {
  return { run: newLogId('lmas'), plan: plan.hash, timeoutMs: timeout };
}

async function launch(desk: Desk, plan: Document, start: StepStart): Promise<Step> {
  freeze(desk.open(), 'plan', plan);
  const log = desk.record(start);
  const step = lastStep(log.state) as Step;
  const agent = start.type === 'proof.started' ? [] : ['inspector' in start ? start.inspector : 'opencode'];
  await startRun({
    project: desk.project,
    id: start.run,
    command: selfCommand('review', 'work', log.dir, start.run, ...agent),
    cwd: desk.project.root,
    env: process.env,
    timeoutMs: start.timeoutMs,
    // OpenCode 2 leaves a turn open on TERM, and its service would resume it.
    stopSignal: start.type === 'proof.started' ? undefined : 'SIGINT',
    metadata: [['review', log.id]],
  });
  return step;
}
