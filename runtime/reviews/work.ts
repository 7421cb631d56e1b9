import { mkdirSync } from 'node:fs';
import { listPaths } from '../../machines/review/chain.ts';
import type { ReviewEvent, Session } from '../../machines/review/events.ts';
import { isStep, runningStep, type Step, type StepOf } from '../../machines/review/history.ts';
import { reviewDefinition } from '../../machines/review/machine.ts';
import { readVerdict } from '../../machines/review/verdict.ts';
import { explain } from '../errors.ts';
import { headCommit } from '../git/repository.ts';
import { crashPoint } from '../log/crash-point.ts';
import { EventLog } from '../log/event-log.ts';
import { writePrivate } from '../system/files.ts';
import { realWorld } from '../system/world.ts';
import { clip } from '../text.ts';
import type { Agent, ReviewAgents, TurnOutcome } from './agent.ts';
import { artifacts, projectRedactor } from './artifacts.ts';
import { hashFile } from './inputs.ts';
import { promptFor } from './prompts.ts';
import { runProof } from './proof.ts';
import { type Failure, failed, settleReview, stopOf, tidyUp } from './settle.ts';
import { planFiles, projectOf, promptFilesDir, type ReviewLog, stepDir } from './store.ts';
import { changedPaths, currentTree } from './tree.ts';

const LONGEST_REPORT = 4000;

/** The body of a step's run: does the step and records its outcome, whether or not anyone is waiting for it. */
export async function work(dir: string, run: string, agents: ReviewAgents): Promise<void> {
  const log = new EventLog(realWorld, reviewDefinition, dir);
  log.assertOurs();
  const step = runningStep(log.state);
  if (step?.start.run !== run) return;
  mkdirSync(stepDir(log, step), { recursive: true, mode: 0o700 });
  const done = await perform(log, step, agents).catch((error: unknown): Failure => ({ error: explain(error) }));
  // A command that is told to stop may exit with 0, and may do so before the signal has reached this process.
  const stop = stopOf(log, step);
  const outcome = stop ? cutShort(done, stop) : done;
  await tidyUp(log, step);
  crashPoint('before:step.ended');
  log.offer('type' in outcome ? outcome : await failed(log, step, outcome));
  await settleReview(log);
}

function cutShort(outcome: ReviewEvent | Failure, stop: Failure): Failure {
  if (!('type' in outcome)) return { ...outcome, ...stop };
  return {
    ...stop,
    turn: 'turn' in outcome ? outcome.turn : undefined,
    unverified: 'response' in outcome ? outcome.response : undefined,
  };
}

async function perform(log: ReviewLog, step: Step, agents: ReviewAgents): Promise<ReviewEvent | Failure> {
  switch (step.kind) {
    case 'plan':
      return judge(log, step, agents.opencode, await currentTree(log));
    case 'inspection':
      return judge(log, step, agents[step.start.inspector], step.start.tree);
    case 'build':
      return build(log, step, agents.opencode);
    case 'graph':
      return graph(log, step, agents.opencode);
    case 'proof': {
      const results = await runProof(projectOf(log).root, stepDir(log, step), step.start.commands);
      return { type: 'proof.ended', run: step.start.run, tree: await currentTree(log), results };
    }
  }
}

async function judge(
  log: ReviewLog,
  step: StepOf<'plan' | 'inspection'>,
  reviewer: Agent,
  before: string,
): Promise<ReviewEvent | Failure> {
  const { turn, text, failure } = await ask(log, step, reviewer, await promptFor(log, step));
  const block = readVerdict(text);
  const error = failure ?? planEdit(log, step) ?? (await treeEdit(log, before));
  if (error) return { error, turn, unverified: block.ok ? block.value : undefined };
  if (!block.ok) return { error: block.problem, turn };
  return { type: `${step.kind}.judged`, run: step.start.run, turn, response: block.value };
}

async function build(log: ReviewLog, step: StepOf<'build'>, builder: Agent): Promise<ReviewEvent | Failure> {
  const { turn, text, failure } = await ask(log, step, builder, await promptFor(log, step));
  const head = await headCommit(projectOf(log).root);
  const moved = head === step.start.head ? undefined : `HEAD moved to ${head} during the build, which may not commit.`;
  const error = moved ?? failure ?? planEdit(log, step);
  if (error) return { error, turn };
  const tree = await currentTree(log);
  return { type: 'build.ended', run: step.start.run, turn, tree, report: clip(text, LONGEST_REPORT) };
}

async function graph(log: ReviewLog, step: StepOf<'graph'>, reader: Agent): Promise<ReviewEvent | Failure> {
  const [{ makeGraph }, before] = await Promise.all([import('./graph.ts'), currentTree(log)]);
  return makeGraph(log, step, async (prompt, previous) => {
    const outcome = await ask(log, step, reader, prompt, previous?.session);
    return { ...outcome, failure: outcome.failure ?? planEdit(log, step) ?? (await treeEdit(log, before)) };
  });
}

async function ask(
  log: ReviewLog,
  step: Exclude<Step, { kind: 'proof' }>,
  agent: Agent,
  prompt: string,
  resume: Session | undefined = step.start.resume,
): Promise<TurnOutcome> {
  const { model, variant } = step.start;
  const [project, dir] = [projectOf(log), stepDir(log, step)];
  const { turn, text, failure } = await agent.takeTurn({
    ...{ project, dir, prompt, model, variant, resume },
    title: `lmas ${step.kind}: ${log.state.opening.planFile}`,
    rights: step.kind === 'build' ? 'build' : 'read',
    promptFiles: promptFilesDir(log),
  });
  writePrivate(artifacts(dir).response, text);
  const redact = projectRedactor(project.root);
  const used = log.state.entries
    .filter(isStep)
    .map(({ result }) => result && 'turn' in result && result.turn.session?.id);
  const reused =
    !resume && used.includes(turn.session?.id ?? '') ? 'It ran in a session that was used before.' : undefined;
  return {
    turn: { ...turn, events: { ...turn.events, errors: turn.events.errors.map(redact) } },
    text: redact(text),
    failure: failure ?? reused,
  };
}

function planEdit(log: ReviewLog, { start }: Step): string | undefined {
  return hashFile(planFiles(log.state).plan) === start.plan ? undefined : 'The plan was edited while the round ran.';
}

async function treeEdit(log: ReviewLog, before: string): Promise<string | undefined> {
  const paths = changedPaths(log, before, await currentTree(log));
  return paths.length > 0 ? `The code changed while the round ran: ${listPaths(paths)}.` : undefined;
}
