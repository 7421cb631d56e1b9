import { realpathSync } from 'node:fs';
import { relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Facts } from '../../machines/review/authorship.ts';
import { owedInspection } from '../../machines/review/chain.ts';
import type { ModelChoice } from '../../machines/review/events.ts';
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
} from '../../machines/review/history.ts';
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
import { startRun } from '../runs/start.ts';
import type { Document } from '../system/input.ts';
import { selfCommand } from '../system/process/self.ts';
import { realWorld } from '../system/world.ts';
import type { ReviewAgents } from './agent.ts';
import type { ReviewCommand } from './command.ts';
import { freeze, readAnswers, readPlan } from './inputs.ts';
import { chooseProof, plannedProof } from './proof.ts';
import { planFiles, workTree } from './store.ts';

// Each function here starts a step, or returns the same one that an earlier caller started and did not live to see.

export type StepOptions = ModelChoice & { timeout: number; feedback?: string; proof?: string; fresh?: boolean };

type Feedback = { answers?: Answers; feedbackFile?: string };

export async function startPlanRound(
  command: ReviewCommand,
  agents: ReviewAgents,
  options: StepOptions,
): Promise<Step> {
  command.startAnewIfEnded();
  const { plan, facts, feedback, unseen } = await prepare(command, 'plan', options);
  if (unseen) return unseen;
  const last = lastCompleted(ofKind(command.review.entries, 'plan'));
  const asked = { ...speaker(options, last), ...feedback, fresh: options.fresh ?? false };
  command.throwIfRefused(facts, whyNotPlan(command.review, facts, asked));
  // Mending the proof block later would void the approval.
  plannedProof(plan);
  await agents.opencode.check(command.project, uncheckedModel(asked, last));
  const resume = asked.fresh ? undefined : last?.result?.turn.session;
  return launch(command, plan, { type: 'plan.submitted', ...newRun(plan, options), ...asked, resume });
}

export async function startGraph(command: ReviewCommand, agents: ReviewAgents, options: StepOptions): Promise<Step> {
  const { plan, facts, unseen } = await prepare(command, 'graph', options);
  if (unseen && (!unseen.result || hasGraph(command.review, facts))) return unseen;
  command.throwIfRefused(facts, whyNotReach(command.review, facts, 'graph'));
  command.throwIfRefused(facts, whyNotDelegate(command.review, facts, await gitStatus(command)));
  const asked = speaker(options, undefined);
  await agents.opencode.check(command.project, asked);
  return launch(command, plan, { type: 'graph.requested', ...newRun(plan, options), ...asked });
}

export async function startBuild(command: ReviewCommand, agents: ReviewAgents, options: StepOptions): Promise<Step> {
  const { plan, facts, feedback, unseen } = await prepare(command, 'build', options);
  if (unseen) return unseen;
  const builder = authorization(command.review)?.builder;
  command.throwIfRefused(facts, whyNotReach(command.review, facts, builder === 'opencode' ? 'build' : 'proof'));
  if (builder === 'claude') {
    throw new LmasError(
      'Claude is the builder, so there is nothing to delegate.',
      'Build, then run `lmas review proof`.',
    );
  }
  const last = lastCompleted(ofKind(sinceAuthorization(command.review), 'build'));
  const asked = { ...speaker(options, last), ...feedback };
  const git = await gitStatus(command, feedback.feedbackFile);
  command.throwIfRefused(
    facts,
    whyNotDelegate(command.review, facts, git) ?? whyNotBuild(command.review, facts, asked),
  );
  const commands = chooseProof(command.review, plan, options.proof);
  await agents.opencode.check(command.project, uncheckedModel(asked, last));
  const start = { ...newRun(plan, options), ...asked, tree: facts.tree, head: git.head, commands };
  return launch(command, plan, { type: 'build.started', ...start, resume: last?.result?.turn.session });
}

export async function startProof(command: ReviewCommand, options: StepOptions): Promise<Step> {
  const { plan, facts, unseen } = await prepare(command, 'proof', options);
  if (unseen) return unseen;
  command.throwIfRefused(facts, whyNotReach(command.review, facts, 'proof'));
  const commands = chooseProof(command.review, plan, options.proof);
  return launch(command, plan, { type: 'proof.started', ...newRun(plan, options), tree: facts.tree, commands });
}

export async function startInspection(
  command: ReviewCommand,
  agents: ReviewAgents,
  options: StepOptions,
): Promise<Step> {
  const { plan, facts, feedback, unseen } = await prepare(command, 'inspection', options);
  if (unseen) return unseen;
  command.throwIfRefused(facts, whyNotReach(command.review, facts, 'inspection'));
  const owed = owedInspection(command.review, facts);
  if (!owed) return command.refuse(facts, { what: 'This code has already passed inspection.' });
  command.throwIfRefused(facts, whyNotInspect(command.review, facts, owed.inspector, feedback.answers));
  const { entries } = command.review;
  const last =
    lastCompleted(ofKind(entries, 'inspection').filter(({ start }) => start.inspector === owed.inspector)) ??
    (owed.inspector === 'opencode' ? lastCompleted(ofKind(entries, 'plan')) : undefined);
  const asked = { ...speaker(options, last), ...feedback };
  await agents[owed.inspector].check(command.project, uncheckedModel(asked, last));
  return launch(command, plan, {
    type: 'inspection.started',
    ...newRun(plan, options),
    ...asked,
    ...owed,
    tree: facts.tree,
  });
}

export async function gitStatus(command: ReviewCommand, feedbackFile?: string): Promise<GitStatus> {
  const { root, exclude = [] } = workTree(command.open(), feedbackFile ? [feedbackFile] : []);
  const [head, uncommitted] = await Promise.all([headCommit(root), uncommittedPaths(root)]);
  const isExcluded = excluder(root, exclude);
  return { head, uncommitted: uncommitted.filter((path) => !isExcluded(path)) };
}

async function prepare(
  command: ReviewCommand,
  kind: StepKind,
  options: StepOptions,
): Promise<{ plan: Document; facts: Facts; feedback: Feedback; unseen: Step | undefined }> {
  const plan = readPlan(planFiles(command.review).plan);
  const feedback: Feedback = options.feedback
    ? {
        answers: readAnswers(options.feedback),
        feedbackFile: relative(command.project.root, realpathSync(options.feedback)),
      }
    : {};
  const facts = { ...(await command.facts(feedback.feedbackFile ? [feedback.feedbackFile] : [])), plan: plan.hash };
  const { model, variant, fresh, proof } = options;
  const unseen = unseenStep(command, kind, facts, { model, variant, fresh, commands: proof && [proof], ...feedback });
  if (!unseen) command.throwIfRefused(facts, whyNotNow(command.review));
  return { plan, facts, feedback, unseen };
}

function unseenStep({ review }: ReviewCommand, kind: StepKind, facts: Facts, asked: object): Step | undefined {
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
function speaker({ model, variant }: ModelChoice, last: { start: ModelChoice } | undefined): ModelChoice {
  const isSameModel = model === undefined || model === last?.start.model;
  if (variant && !(model ?? last?.start.model)) throw new LmasError('A variant needs a model.', 'Add --model too.');
  return { model: model ?? last?.start.model, variant: variant ?? (isSameModel ? last?.start.variant : undefined) };
}

/** Listing a host's models takes seconds, so one that has already answered is not looked up again. */
function uncheckedModel({ model, variant }: ModelChoice, last: { start: ModelChoice } | undefined): ModelChoice {
  return model === last?.start.model && variant === last?.start.variant ? {} : { model, variant };
}

function newRun(plan: Document, { timeout }: StepOptions): { run: string; plan: string; timeoutMs: number } {
  return { run: realWorld.clock.newLogId('lmas'), plan: plan.hash, timeoutMs: timeout };
}

async function launch(command: ReviewCommand, plan: Document, start: StepStart): Promise<Step> {
  freeze(command.open(), 'plan', plan);
  const log = command.record(start);
  const step = lastStep(log.state) as Step;
  const agent = start.type === 'proof.started' ? [] : ['inspector' in start ? start.inspector : 'opencode'];
  await startRun({
    project: command.project,
    id: start.run,
    command: selfCommand('review', 'work', log.dir, start.run, ...agent),
    cwd: command.project.root,
    env: process.env,
    timeoutMs: start.timeoutMs,
    // OpenCode 2 leaves a turn open on TERM, and its service would resume it.
    stopSignal: start.type === 'proof.started' ? undefined : 'SIGINT',
    metadata: [['review', log.id]],
  });
  return step;
}
