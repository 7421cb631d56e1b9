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
import { oneLine } from '../text.ts';
import { formatDuration } from '../time.ts';
import { publishReview } from './publish.ts';
import { artifacts, type OpenReview, promptFilesDir } from './store.ts';
import { currentTree, workspaceOf } from './tree.ts';

export type Failure = Omit<EventOf<'step.failed'>, 'type' | 'run'>;

/** A step is recorded just before its run is created. With no run after this long, its caller died in between. */
const LAUNCH_MS = 10_000;

/** Brings a review up to date. A step's run records its own result, so what is left is a run that died. */
export async function settleReview(review: OpenReview): Promise<void> {
  const { log } = review;
  await reconcile(log, {
    owed: (state): Effect<ReviewEvent, { do: 'look' }>[] => (runningStep(state) ? [{ do: 'look' }] : owedBlock(state)),
    perform: async (): Promise<ReviewEvent | undefined> => {
      const step = runningStep(log.state);
      const failure = step && (await failureOfRun(review, step));
      // The run may have recorded its result just before it ended.
      if (!failure || runningStep(log.refresh().state) !== step) return undefined;
      return failed(review, step, { ...failure, saved: await tidyUp(review, step) });
    },
  });
  if (log.isReadable && !log.readOnly) publishReview(review);
}

/** Returns once the step has an outcome and its run has ended, with all its processes. */
export async function awaitStep(review: OpenReview, step: Step): Promise<void> {
  const { log } = review;
  const look = async (): Promise<true | undefined> => {
    const run = runOf(review, step);
    if (run.isReadable) await awaitRun(run);
    await settleReview(review);
    log.assertOurs();
    return runningStep(log.state) !== step || undefined;
  };
  if (!(await look())) await followUntil(log.world, [log.file], look);
}

/** Ends a review without an accepted diff, and whatever it has running. False if it had already ended. */
export async function closeReview(review: OpenReview): Promise<boolean> {
  const { log } = review;
  const step = runningStep(log.refresh().state);
  const run = step && runOf(review, step);
  if (run?.isReadable) await cancelRun(run, { reason: 'its review was closed' });
  await settleReview(review);
  const wasOpen = log.append((state) => {
    if (log.definition.isFinished(state)) return undefined;
    const verdict = ofKind(state.entries, 'plan').at(-1)?.result?.response.verdict;
    return {
      type: 'review.closed',
      outcome: verdict === 'APPROVED' && !authorization(state) ? 'plan only' : 'abandoned',
    };
  });
  publishReview(review);
  return wasOpen;
}

/** Why the step's run was told to stop, if it was. */
export function stopOf(review: OpenReview, step: Step): Failure | undefined {
  const run = runOf(review, step);
  const stop = run.isReadable ? run.state.run.context.stop : undefined;
  if (stop?.outcome !== 'timeout') return stop && { error: `It was stopped: ${stop.reason}.` };
  return timedOut(step);
}

export function timedOut(step: Step): Failure {
  return { error: `It timed out after ${formatDuration(step.start.timeoutMs)}.`, timedOut: true };
}

export async function failed(review: OpenReview, step: Step, failure: Failure): Promise<ReviewEvent> {
  const tree = step.kind === 'build' ? await currentTree(review) : undefined;
  const isLost = step.kind === 'plan' && step.start.resume && !failure.turn?.session && !failure.timedOut;
  const advice = isLost ? ' If the session cannot go on, start a new one with --fresh.' : '';
  const error = review.ports.redactor(review.project.root)(failure.error + advice);
  return { type: 'step.failed', run: step.start.run, ...failure, error, tree };
}

/**
 * Undoes what a step did only for the time that it ran, and clears its files of secrets. Safe to repeat.
 * Returns where it saved the edits to a proof's old checks.
 */
export async function tidyUp(review: OpenReview, step: Step): Promise<string[] | undefined> {
  const { project, log, ports } = review;
  const saved = step.kind === 'proof' ? await workspaceOf(review).unswap(step.start.run) : undefined;
  log.world.store.remove(promptFilesDir(review));
  const { result: _derived, ...written } = artifacts(log, step);
  await ports.redactFiles(Object.values(written), ports.redactor(project.root));
  return saved;
}

async function failureOfRun(review: OpenReview, step: Step): Promise<Failure | undefined> {
  const run = runOf(review, step);
  const { clock, store } = review.log.world;
  if (run.readOnly?.kind === 'newer') return undefined;
  if (!run.isReadable) return clock.now() - step.start.at > LAUNCH_MS ? { error: 'Its run never started.' } : undefined;
  await settleRun(run);
  const { ending } = run.state.run.context;
  if (!ending) return undefined;
  const stderrTail = oneLine(store.read(runPaths(run.dir).stderr, -300)?.toString() ?? '');
  return stopOf(review, step) ?? { error: `Its run ended as ${ending.outcome}, with no result. ${stderrTail}`.trim() };
}

function runOf(review: OpenReview, step: Step): RunLog {
  return runStore(review.project).open(step.start.run);
}
