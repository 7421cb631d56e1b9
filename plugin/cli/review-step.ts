import { statSync } from 'node:fs';
import { agentOf, isCutShort, isProved, runningStep, type Step } from '../../machines/review/history.ts';
import { nextStep } from '../../machines/review/next.ts';
import { ifPresent } from '../../runtime/errors.ts';
import { AGENT_TITLES } from '../../runtime/reviews/choose-agent.ts';
import type { ReviewCommand } from '../../runtime/reviews/command.ts';
import { startInspection } from '../../runtime/reviews/inspection.ts';
import { resultOf } from '../../runtime/reviews/result.ts';
import { awaitStep } from '../../runtime/reviews/settle.ts';
import type { StepOptions } from '../../runtime/reviews/steps.ts';
import { artifacts, type OpenReview, type ReviewLog } from '../../runtime/reviews/store.ts';
import { oneLine, paragraphs } from '../../runtime/text.ts';
import { formatDuration } from '../../runtime/time.ts';
import { renderNext, renderStep } from '../render/review.ts';
import { report } from './output.ts';
import { withAgents } from './with-agents.ts';

const PROGRESS_MS = 15_000;
/** How often to look for the output of a proof's second run, whose first line names the files to leave alone. */
const NOTICE_MS = 250;
const TASKS = {
  plan: 'reviewing the plan',
  graph: 'turning the plan into a graph',
  build: 'building',
  inspection: 'inspecting the diff',
};

/** Waits for a step, with progress on stderr. Killing the waiter leaves the step running. */
export async function watchStep(review: OpenReview, step: Step): Promise<void> {
  const { log } = review;
  const { run, at, timeoutMs } = step.start;
  if (runningStep(log.state) !== step)
    console.error(`This ${step.kind} step ended while no command was waiting for it.`);
  else console.error(`${describe(step)}, for up to ${formatDuration(timeoutMs)}, as run ${run}.`);
  const progress = setInterval(() => {
    console.error(`Still running after ${formatDuration(Date.now() - at)}; ${latestOutput(log, step)}.`);
  }, PROGRESS_MS);
  const notice = setInterval(() => {
    const [line] = log.world.store.read(artifacts(log, step).recheck)?.toString().split('\n', 1) ?? [];
    if (!line) return;
    clearInterval(notice);
    if (runningStep(log.state) === step) console.error(oneLine(line));
  }, NOTICE_MS);
  await awaitStep(review, step).finally(() => [progress, notice].forEach(clearInterval));
}

export async function reportStep(command: ReviewCommand, step: Step, options: { json?: boolean }): Promise<void> {
  const review = command.open();
  const next = options.json ? undefined : renderNext(await command.view());
  report(options, resultOf(review, step), () => paragraphs(renderStep(review.log, step), next));
  markShown(review, step);
  process.exitCode = exitCodeOf(step);
}

/** Edits on top of a delegated build may need a second inspector. Returns the last inspection that was held. */
export async function inspectByAll(command: ReviewCommand, options: StepOptions): Promise<Step> {
  const step = await withAgents(command, (agents) => startInspection(command, agents, options));
  await watchStep(command.open(), step);
  if (exitCodeOf(step) !== 0 || nextStep(command.review, await command.facts())?.command !== 'inspect') return step;
  showOnStderr(command.open(), step);
  return inspectByAll(command, { timeout: options.timeout });
}

/** For a step that another follows, since standard output is kept for the last one. */
export function showOnStderr(review: OpenReview, step: Step): void {
  console.error(renderStep(review.log, step));
  markShown(review, step);
}

export function markShown({ log }: OpenReview, { start }: Step): void {
  log.offer({ type: 'result.shown', run: start.run });
}

export function exitCodeOf(step: Step): number {
  const { result } = step;
  if (!result) return step.kind === 'proof' && !isCutShort(step) ? 1 : 3;
  if ('response' in result) return result.response.verdict === 'APPROVED' ? 0 : 1;
  return step.kind === 'proof' && !isProved(step) ? 1 : 0;
}

function latestOutput(log: ReviewLog, step: Step): string {
  const writtenAt = (path: string): number => {
    const stats = ifPresent(() => statSync(path));
    return stats?.size ? stats.mtimeMs : 0;
  };
  const { stdout, stderr } = artifacts(log, step);
  const [output, error] = [writtenAt(stdout), writtenAt(stderr)];
  if (step.kind !== 'proof' && error > output) return `the provider has reported an error, see ${stderr}`;
  const latest = Math.max(output, error);
  return latest > 0 ? `the latest output came ${formatDuration(Date.now() - latest)} ago` : 'no output yet';
}

function describe(step: Step): string {
  return step.kind === 'proof' ? 'The proof is running' : `${AGENT_TITLES[agentOf(step)]} is ${TASKS[step.kind]}`;
}
