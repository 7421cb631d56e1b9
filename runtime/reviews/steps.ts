import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Facts } from '../../machines/review/authorship.ts';
import type { Session } from '../../machines/review/events.ts';
import {
  authorization,
  lastCompleted,
  lastStep,
  ofKind,
  runningStep,
  type Step,
  type StepKind,
  type StepOf,
  type StepStart,
  sinceAuthorization,
} from '../../machines/review/history.ts';
import { hasGraph } from '../../machines/review/next.ts';
import { whyNotBuild, whyNotDelegate, whyNotNow, whyNotPlan, whyNotReach } from '../../machines/review/rules.ts';
import type { Answers } from '../../machines/review/verdict.ts';
import { type AgentOptions, checkAgent, chooseAgent, chooseBuilder } from './choose-agent.ts';
import type { ReviewCommand } from './command.ts';
import { checkpointRest } from './concerns.ts';
import { readAnswers } from './feedback.ts';
import { freeze, readPlan } from './inputs.ts';
import type { AvailableAgents, Document } from './ports.ts';
import { chooseProof, plannedProof } from './proof.ts';

// Each function here starts a step. If an earlier command started the same one and was killed, it returns that step.

export type StepOptions = AgentOptions & { timeout: number; feedback?: string; proof?: string; fresh?: boolean };

type Feedback = { answers?: Answers; feedbackFile?: string };

export async function startPlanRound(
  command: ReviewCommand,
  agents: AvailableAgents,
  options: StepOptions,
): Promise<Step> {
  command.startAnewIfEnded();
  const { plan, facts, feedback, unseen } = await prepare(command, 'plan', options);
  if (unseen) return unseen;
  // Checked now, since correcting the proof block later would void the approval.
  plannedProof(plan);
  const last = lastCompleted(ofKind(command.review.entries, 'plan'));
  const asked = { ...chooseAgent(agents, options, last), ...feedback, fresh: options.fresh ?? false };
  command.throwIfRefused(facts, whyNotPlan(command.review, facts, asked));
  await checkAgent(agents, asked, last);
  const resume = asked.fresh ? undefined : sessionOf(command, last);
  return launch(command, plan, { type: 'plan.submitted', ...newRun(command, plan, options), ...asked, resume });
}

export async function startGraph(command: ReviewCommand, agents: AvailableAgents, options: StepOptions): Promise<Step> {
  const { plan, facts, unseen } = await prepare(command, 'graph', options);
  if (unseen && (!unseen.result || hasGraph(command.review, facts))) return unseen;
  command.throwIfRefused(facts, whyNotReach(command.review, facts, 'graph'));
  command.throwIfRefused(facts, whyNotDelegate(command.review, facts, await command.gitStatus()));
  const asked = chooseAgent(agents, options, undefined);
  await checkAgent(agents, asked, undefined);
  return launch(command, plan, { type: 'graph.requested', ...newRun(command, plan, options), ...asked });
}

export async function startBuild(command: ReviewCommand, agents: AvailableAgents, options: StepOptions): Promise<Step> {
  const { plan, facts, feedback, unseen } = await prepare(command, 'build', options);
  if (unseen) return unseen;
  const { review } = command;
  const isBuiltByHandOrLoop = ['claude', 'loop'].includes(authorization(review)?.builder ?? '');
  command.throwIfRefused(facts, whyNotReach(review, facts, isBuiltByHandOrLoop ? 'proof' : 'build'));
  const last = lastCompleted(ofKind(sinceAuthorization(review), 'build'));
  const agent = chooseBuilder(command, options.agent, last);
  const asked = { ...chooseAgent(agents, { ...options, agent }, last), ...feedback };
  const git = await command.gitStatus(feedback.feedbackFile ? [feedback.feedbackFile] : []);
  command.throwIfRefused(facts, whyNotDelegate(review, facts, git) ?? whyNotBuild(review, facts, asked));
  const commands = chooseProof(command.review, plan, options.proof);
  await checkAgent(agents, asked, last);
  const checkout = { tree: facts.tree, head: git.head, rest: await checkpointRest(command.open()) };
  const start = { ...newRun(command, plan, options), ...asked, ...checkout, commands };
  return launch(command, plan, { type: 'build.started', ...start, resume: sessionOf(command, last) });
}

export async function startProof(command: ReviewCommand, options: StepOptions): Promise<Step> {
  const { plan, facts, unseen } = await prepare(command, 'proof', options);
  if (unseen) return unseen;
  command.throwIfRefused(facts, whyNotReach(command.review, facts, 'proof'));
  const commands = chooseProof(command.review, plan, options.proof);
  return launch(command, plan, {
    type: 'proof.started',
    ...newRun(command, plan, options),
    tree: facts.tree,
    commands,
  });
}

export async function prepare(
  command: ReviewCommand,
  kind: StepKind,
  options: StepOptions,
): Promise<{ plan: Document; facts: Facts; feedback: Feedback; unseen: Step | undefined }> {
  const plan = readPlan(command.ports, command.files.plan);
  const feedbackFile = options.feedback && command.locate(options.feedback);
  const feedback: Feedback = feedbackFile
    ? { answers: readAnswers(command.ports, resolve(command.project.root, feedbackFile)), feedbackFile }
    : {};
  const facts = { ...(await command.facts(feedback.feedbackFile ? [feedback.feedbackFile] : [])), plan: plan.hash };
  const { agent, model, variant, fresh, proof } = options;
  const who = { [kind === 'inspection' ? 'inspector' : 'agent']: agent, model, variant };
  const unseen = unseenStep(command, kind, facts, { ...who, fresh, commands: proof && [proof], ...feedback });
  if (!unseen) command.throwIfRefused(facts, whyNotNow(command.review));
  return { plan, facts, feedback, unseen };
}

/** The last step, if it is the one that is `asked` for, its result was never printed, and its files are unchanged. */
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

/** The session of an earlier round, unless lmas 0.1 opened it or the project has moved since. */
function sessionOf({ project }: ReviewCommand, last: StepOf<'plan' | 'build'> | undefined): Session | undefined {
  const session = last?.result?.turn.session;
  return session?.agent && session.directory === project.root ? session : undefined;
}

export function newRun(
  { project }: ReviewCommand,
  plan: Document,
  { timeout }: StepOptions,
): { run: string; plan: string; timeoutMs: number } {
  return { run: project.world.clock.newLogId('lmas'), plan: plan.hash, timeoutMs: timeout };
}

export async function launch(command: ReviewCommand, plan: Document, start: StepStart): Promise<Step> {
  freeze(command.open().log, 'plan', plan);
  const { project, log, ports } = command.record(start);
  const step = lastStep(log.state) as Step;
  // Protects a state folder that lmas 0.1 made from a builder's `git clean`.
  project.world.store.makeStateFolder(project.stateDir);
  await ports.startStep(project, log, start);
  return step;
}
