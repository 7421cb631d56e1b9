import { statSync } from 'node:fs';
import { hasPassed, isCutShort, runningStep, type Step } from '../../machines/review/history.ts';
import { nextStep } from '../../machines/review/next.ts';
import { ifPresent } from '../../runtime/errors.ts';
import { blocks } from '../../runtime/markdown.ts';
import { artifacts } from '../../runtime/reviews/artifacts.ts';
import type { ReviewCommand } from '../../runtime/reviews/command.ts';
import { resultOf } from '../../runtime/reviews/result.ts';
import { awaitStep } from '../../runtime/reviews/settle.ts';
import { type StepOptions, startInspection } from '../../runtime/reviews/steps.ts';
import { type ReviewLog, stepDir } from '../../runtime/reviews/store.ts';
import { formatDuration } from '../../runtime/time.ts';
import { AGENTS } from '../hosts/review-agents.ts';
import { renderNext, renderStep } from '../render/review.ts';
import { report } from './output.ts';

const PROGRESS_MS = 15_000;

/** Waits for a step, with progress on stderr. Killing the waiter leaves the step running. */
export async function watchStep(log: ReviewLog, step: Step): Promise<void> {
  const { run, at, timeoutMs } = step.start;
  if (runningStep(log.state) !== step)
    console.error(`This ${step.kind} step ended while no command was waiting for it.`);
  else console.error(`${describe(step)}, for up to ${formatDuration(timeoutMs)}, as run ${run}.`);
  const progress = setInterval(() => {
    const { size = 0, mtimeMs = at } = ifPresent(() => statSync(artifacts(stepDir(log, step)).stdout)) ?? {};
    const output = size > 0 ? `the latest output came ${formatDuration(Date.now() - mtimeMs)} ago` : 'no output yet';
    console.error(`Still running after ${formatDuration(Date.now() - at)}; ${output}.`);
  }, PROGRESS_MS);
  await awaitStep(log, step).finally(() => clearInterval(progress));
}

export async function reportStep(command: ReviewCommand, step: Step, options: { json?: boolean }): Promise<void> {
  const log = command.open();
  const next = options.json ? undefined : renderNext(await command.view());
  report(options, resultOf(log, step), () => blocks(renderStep(log, step), next));
  markShown(log, step);
  process.exitCode = exitCodeOf(step);
}

/** When both agents wrote code, each inspects the other's part. Returns the last inspection that was held. */
export async function inspectByAll(command: ReviewCommand, options: StepOptions): Promise<Step> {
  const step = await startInspection(command, AGENTS, options);
  await watchStep(command.open(), step);
  if (exitCodeOf(step) !== 0 || nextStep(command.review, await command.facts())?.command !== 'inspect') return step;
  showInPassing(command.open(), step);
  return inspectByAll(command, { timeout: options.timeout });
}

/** Prints a step that another follows. Standard output is kept for the last one. */
export function showInPassing(log: ReviewLog, step: Step): void {
  console.error(renderStep(log, step));
  markShown(log, step);
}

export function markShown(log: ReviewLog, { start }: Step): void {
  log.offer({ type: 'result.shown', run: start.run });
}

export function exitCodeOf(step: Step): number {
  const { result } = step;
  if (!result) return step.kind === 'proof' && !isCutShort(step) ? 1 : 3;
  if ('response' in result) return result.response.verdict === 'APPROVED' ? 0 : 1;
  return result.type === 'proof.ended' && !hasPassed(result) ? 1 : 0;
}

function describe(step: Step): string {
  switch (step.kind) {
    case 'plan':
      return 'OpenCode is reviewing the plan';
    case 'graph':
      return 'OpenCode is turning the plan into a graph';
    case 'build':
      return 'OpenCode is building';
    case 'proof':
      return 'The proof is running';
    case 'inspection':
      return `${step.start.inspector === 'claude' ? 'Claude Code' : 'OpenCode'} is inspecting the diff`;
  }
}
