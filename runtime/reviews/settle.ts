import { rmSync } from 'node:fs';
import type { Effect } from '../../machines/log-definition.ts';
import type { EventOf, ReviewEvent } from '../../machines/review/events.ts';
import { authorization, ofKind, runningStep, type Step } from '../../machines/review/history.ts';
import { owedBlock } from '../../machines/review/limits.ts';
import { followUntil } from '../log/follow.ts';
import { reconcile } from '../log/reconcile.ts';
import { runPaths } from '../runs/paths.ts';
import { settleRun } from '../runs/settle.ts';
import { type RunLog, runStore } from '../runs/store.ts';
import { awaitRun, cancelRun } from '../runs/wait.ts';
import { readFrom } from '../system/files.ts';
import { oneLine } from '../text.ts';
import { formatDuration } from '../time.ts';
import { projectRedactor, redactArtifacts } from './artifacts.ts';
import { publishReview } from './publish.ts';
import { projectOf, promptFilesDir, type ReviewLog, stepDir } from './store.ts';
import { currentTree } from './tree.ts';

export type Failure = Omit<EventOf<'step.failed'>, 'type' | 'run'>;

/** A step is recorded just before its run is created. With no run after this long, its caller died in between. */
const LAUNCH_MS = 10_000;

/** Brings a review up to date. A step's run records its own result, so what is left is a run that died. */
export async function settleReview(log: ReviewLog): Promise<void> {
  await reconcile(log, {
    owed: (review): Effect<ReviewEvent, { do: 'look' }>[] =>
      runningStep(review) ? [{ do: 'look' }] : owedBlock(review),
    perform: async (): Promise<ReviewEvent | undefined> => {
      const step = runningStep(log.state);
      const failure = step && (await deathOf(log, step));
      // The run may have recorded its result just before it ended.
      if (!failure || runningStep(log.refresh().state) !== step) return undefined;
      await tidyUp(log, step);
      return failed(log, step, failure);
    },
  });
  if (log.isReadable && !log.readOnly) publishReview(log);
}

/** Returns once the step has an outcome and its run has ended, with all its processes. */
export async function awaitStep(log: ReviewLog, step: Step): Promise<void> {
  const look = async (): Promise<true | undefined> => {
    const run = runOf(log, step);
    if (run.isReadable) await awaitRun(run);
    await settleReview(log);
    log.assertOurs();
    return runningStep(log.state) !== step || undefined;
  };
  if (!(await look())) await followUntil(log.world, [log.file], look);
}

/** Ends a review without an accepted diff, and whatever it has running. False if it had already ended. */
export async function closeReview(log: ReviewLog): Promise<boolean> {
  const step = runningStep(log.refresh().state);
  const run = step && runOf(log, step);
  if (run?.isReadable) await cancelRun(run, { reason: 'its review was closed' });
  await settleReview(log);
  const wasOpen = log.append((review) => {
    if (log.definition.isFinished(review)) return undefined;
    const verdict = ofKind(review.entries, 'plan').at(-1)?.result?.response.verdict;
    return {
      type: 'review.closed',
      outcome: verdict === 'APPROVED' && !authorization(review) ? 'plan only' : 'abandoned',
    };
  });
  publishReview(log);
  return wasOpen;
}

/** Why the step's run was told to stop, if it was. */
export function stopOf(log: ReviewLog, step: Step): Failure | undefined {
  const run = runOf(log, step);
  const stop = run.isReadable ? run.state.run.context.stop : undefined;
  if (stop?.outcome !== 'timeout') return stop && { error: `It was stopped: ${stop.reason}.` };
  return { error: `It timed out after ${formatDuration(step.start.timeoutMs)}.`, timedOut: true };
}

export async function failed(log: ReviewLog, step: Step, failure: Failure): Promise<ReviewEvent> {
  const tree = step.kind === 'build' ? await currentTree(log) : undefined;
  const isLost = step.kind === 'plan' && step.start.resume && !failure.turn?.session && !failure.timedOut;
  const advice = isLost ? ' If the session cannot go on, start a new one with --fresh.' : '';
  const error = projectRedactor(projectOf(log).root)(failure.error + advice);
  return { type: 'step.failed', run: step.start.run, ...failure, error, tree };
}

export async function tidyUp(log: ReviewLog, step: Step): Promise<void> {
  rmSync(promptFilesDir(log), { recursive: true, force: true });
  await redactArtifacts(stepDir(log, step), projectRedactor(projectOf(log).root));
}

async function deathOf(log: ReviewLog, step: Step): Promise<Failure | undefined> {
  const run = runOf(log, step);
  if (!run.isReadable) return Date.now() - step.start.at > LAUNCH_MS ? { error: 'Its run never started.' } : undefined;
  await settleRun(run);
  const { ending } = run.state.run.context;
  if (!ending) return undefined;
  const stderrTail = oneLine(readFrom(runPaths(run.dir).stderr, -300)?.toString() ?? '');
  return stopOf(log, step) ?? { error: `Its run ended as ${ending.outcome}, with no result. ${stderrTail}`.trim() };
}

function runOf(log: ReviewLog, step: Step): RunLog {
  return runStore(projectOf(log)).open(step.start.run);
}
